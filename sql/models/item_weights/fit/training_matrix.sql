-- Fills `_training_matrix` with t(x,i), the matrix on which the item weights are fitted.

-- name: from_ratings
-- t = 0.15 + 0.85 s, since even a low rating shows that the user chose the item.
CREATE OR REPLACE TEMP TABLE _training_matrix AS
SELECT
    interactions.user_id,
    interactions.item_id,
    0.15 + 0.85 * _recsql.normalize_rating(interactions.rating, parameters.low, parameters.high)
        AS interest
FROM _recsql.interactions
CROSS JOIN _recsql.parameters;

-- name: from_events
-- t = min(s, 2). Unless it is set, the half-life is half the events' mean age, and at least 90
-- days.
CREATE OR REPLACE TEMP TABLE _training_matrix AS
WITH time_decay AS (
    SELECT
        coalesce($half_life, greatest((log_stats.newest_day - log_stats.mean_day) / 2, 90))
            AS half_life,
        hyperparameters.decay_floor
    FROM query_table($log_statistics) AS log_stats
    INNER JOIN _recsql.hyperparameters ON hyperparameters.list_plan = 'stored'
)

SELECT
    _recsql.user_key(user_id) AS user_id,
    _recsql.item_key(item_id) AS item_id,
    least(strength, 2) AS interest
FROM _recsql.strengths($log, $log_statistics, 'time_decay')
WHERE strength > 0;

-- name: from_baskets
-- t = min(s, 1), with each order or session as a user. Fully returned items are excluded.
CREATE OR REPLACE TEMP TABLE _training_matrix AS
WITH order_events AS (
    SELECT
        events.user_id || chr(31) || events.order_id AS user_id,
        events.item_id,
        events.event,
        events.quantity,
        events.occurred_at
    FROM main.events
    INNER JOIN _recsql.interactions
        ON
            _recsql.user_key(events.user_id) = interactions.user_id
            AND _recsql.item_key(events.item_id) = interactions.item_id
    WHERE events.order_id <> ''
)

SELECT
    user_id,
    _recsql.item_key(item_id) AS item_id,
    least(strength, 1) AS interest
FROM _recsql.strengths('order_events', '_recsql.event_log_statistics', '_recsql.no_time_decay')
WHERE strength > 0;
