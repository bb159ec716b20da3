-- The rows of `user_similarity` for the users in `ids`.
CREATE OR REPLACE MACRO _recsql.user_similarity_for_users(ids) AS TABLE
    SELECT * FROM _recsql.similarities_for_ids(
        ids, '_recsql.user_rating_vectors', '_recsql.user_totals'
    );
