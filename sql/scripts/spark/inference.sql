-- Predictions and lists on Spark.

-- name: predictions
-- prediction(x,j) for each distinct staged pair. Spark needs no batches.
WITH _batch AS MATERIALIZED (
    SELECT DISTINCT
        _recsql.user_key(user_id) AS user_id,
        _recsql.item_key(item_id) AS item_id
    FROM _staged
)

SELECT * FROM _recsql.pair_predictions(
    $method, 'plain', '_batch', '_recsql.interactions', 'stored'
);

-- name: lists
-- Every user's list.
WITH _query_users AS (
    SELECT id AS user_id FROM _recsql.user_totals
)

SELECT * FROM _recsql.recommendation_lists(
    $ranking, '_query_users', $user_history, $plan, '_recsql.default_item_filters', 0, $n, TRUE
);
