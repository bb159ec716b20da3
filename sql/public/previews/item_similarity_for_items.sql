-- The rows of `item_similarity` for the items in `ids`.
CREATE OR REPLACE MACRO _recsql.item_similarity_for_items(ids) AS TABLE
    SELECT * FROM _recsql.similarities_for_ids(
        ids, '_recsql.item_rating_vectors', '_recsql.item_totals'
    );
