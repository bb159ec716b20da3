-- For each item in `query_items`, its `max_rank` nearest items by weight.
CREATE OR REPLACE MACRO _recsql.nearest_items(query_items, max_rank) AS TABLE
    WITH query_item_similarities AS (
        SELECT * FROM _recsql.similarities_for_ids(
            query_items, '_recsql.item_rating_vectors', '_recsql.item_totals'
        )
    )

    SELECT
        id AS item_id,
        row_number() OVER (
            PARTITION BY id
            ORDER BY
                rounded_similarity DESC,
                _recsql.id_sort_key(other_id, ${numeric_items}) ASC,
                other_id ASC
        ) AS rank,
        other_id AS other_item_id,
        similarity,
        common,
        weight
    FROM _recsql.neighbour_weights('query_item_similarities', '${similarity}')
    QUALIFY rank <= max_rank;
