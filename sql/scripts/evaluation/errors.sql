-- The prediction errors on `_test`.

-- name: estimate_costs
-- The number of rows aggregated to compare all users, or all items.
SELECT
    (SELECT sum(ratings * ratings) FROM _recsql.item_totals) AS user_comparison_rows,
    (SELECT sum(ratings * ratings) FROM _recsql.user_totals) AS item_comparison_rows,
    exists(SELECT * FROM _recsql.item_features) AS has_features;

-- name: plan_all_but_one
-- All-but-one: each test rating gets its own anonymous user, whose history is the real user's other
-- ratings. The anonymous users are split into batches of about `budget` history rows.
CREATE OR REPLACE TEMP TABLE _test AS
WITH counted AS (
    SELECT
        user_id,
        item_id,
        rating,
        count(*) OVER (PARTITION BY user_id) AS rating_count
    FROM _test
)

SELECT
    user_id,
    item_id,
    rating,
    CAST(row_number() OVER pair_order + $first_anonymous_id AS VARCHAR) AS anonymous_id,
    sum(rating_count) OVER pair_order // $budget AS batch
FROM counted
WINDOW pair_order AS (ORDER BY user_id, item_id);

SELECT DISTINCT batch FROM _test
ORDER BY batch;

-- name: load_all_but_one_batch
-- One batch of anonymous users: the held-out pair of each, and the real user's other ratings.
CREATE OR REPLACE TEMP TABLE _batch AS
SELECT
    _recsql.user_key(anonymous_id) AS user_id,
    _recsql.item_key(item_id) AS item_id
FROM _test
WHERE batch = $batch;

CREATE OR REPLACE TEMP TABLE _anonymous_user_history AS
WITH held_out AS (
    SELECT
        user_id,
        item_id,
        _recsql.user_key(anonymous_id) AS anonymous_id
    FROM _test
    WHERE batch = $batch
),

history AS MATERIALIZED (
    SELECT
        user_id,
        item_id,
        _recsql.item_key(item_id) AS item_key,
        rating
    FROM _test
)

SELECT
    held_out.anonymous_id AS user_id,
    history.item_key AS item_id,
    history.rating
FROM held_out
INNER JOIN history ON held_out.user_id = history.user_id AND held_out.item_id <> history.item_id;

-- name: measure_errors
-- rmse = sqrt(mean(error^2)); mae = mean(|error|); nmae = mae / scale width; coverage = the share
-- of predictions that are not a fallback. `by_user` averages within each user first, as Lemire and
-- Maclachlan did.
WITH errors AS (
    SELECT
        _test.user_id,
        _predictions.prediction - _test.rating AS error,
        _predictions.method = $method AS is_covered
    FROM _test
    INNER JOIN _predictions
        ON
            _recsql.user_key(_test.${user_column}) IS NOT DISTINCT FROM _predictions.user_id
            AND _recsql.item_key(_test.item_id) IS NOT DISTINCT FROM _predictions.item_id
    WHERE _predictions.requested_method = $method
),

weighted AS (
    SELECT
        *,
        if($by_user, 1 / count(*) OVER (PARTITION BY user_id), 1) AS weight
    FROM errors
)

SELECT
    sqrt(weighted_avg(error * error, weight)) AS rmse,
    weighted_avg(abs(error), weight) AS mae,
    mae / (SELECT nullif(high - low, 0) FROM _recsql.parameters) AS nmae,
    avg(CAST(is_covered AS DOUBLE)) AS coverage
FROM weighted;
