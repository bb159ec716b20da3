-- Reads the fields of `ModelState` in one query.

-- name: read_state
SELECT
    parameters.* EXCLUDE (min_ratings, damping, shrinkage, popularity_penalty),
    build.user_id_type,
    build.item_id_type,
    build.variants,
    exists(SELECT * FROM _recsql_kept.saved_lists) AS has_saved_lists
FROM _recsql.parameters
CROSS JOIN _recsql.build;
