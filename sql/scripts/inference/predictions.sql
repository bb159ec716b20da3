-- The output rows of `predict`.

-- name: predict_pair
-- prediction(x,j) for one pair, with the rating counts that tell whether x and j are known.
WITH single_pair AS NOT MATERIALIZED (
    SELECT
        _recsql.user_key($user) AS user_id,
        _recsql.item_key($item) AS item_id
)

SELECT
    CAST($label AS VARCHAR) AS user_id,
    $item AS item_id,
    (
        SELECT min(items.title) FROM main.items
        WHERE items.item_id = $item
    ) AS title,
    prediction,
    method,
    support,
    user_ratings,
    item_ratings
FROM _recsql.pair_predictions($method, 'plain', 'single_pair', $user_history, $plan);

-- name: unknown_ids
-- The staged users and items that have no ratings: their count, and the first 10 ids.
WITH unknown_ids AS (
    SELECT DISTINCT
        'user' AS side,
        user_id AS id
    FROM _staged
    ANTI JOIN _recsql.user_totals ON _recsql.user_key(user_id) = user_totals.id
    UNION ALL
    SELECT DISTINCT
        'item' AS side,
        item_id AS id
    FROM _staged
    ANTI JOIN _recsql.item_totals ON _recsql.item_key(item_id) = item_totals.id
)

SELECT
    side,
    count(*) AS id_count,
    min(id, 10) AS examples
FROM unknown_ids
WHERE id IS NOT NULL
GROUP BY side
ORDER BY side DESC;

-- name: staged_output
-- The prediction for each staged pair, in input order.
SELECT
    _staged.user_id,
    _staged.item_id,
    titles.title,
    _predictions.prediction,
    _predictions.method,
    _predictions.support ${kept} -- noqa: AL02
FROM _staged
LEFT JOIN _kept_columns ON _staged.position = _kept_columns.position -- noqa: ST11
INNER JOIN _predictions
    ON
        _recsql.user_key(_staged.user_id) IS NOT DISTINCT FROM _predictions.user_id
        AND _recsql.item_key(_staged.item_id) IS NOT DISTINCT FROM _predictions.item_id
LEFT JOIN _recsql.titles('main.items') AS titles ON _staged.item_id = titles.item_id
ORDER BY _staged.position;
