-- The relations of the Parquet layout. A section that returns a relation is named after it.

-- name: ratings
-- The ratings, as `load` would store them.
SELECT
    user_id,
    item_id,
    rating,
    rated_at
FROM _recsql.current_ratings();

-- name: events
SELECT
    user_id,
    item_id,
    event,
    quantity,
    occurred_at,
    order_id
FROM main.events;

-- name: select_item_batch
-- The items of one batch of a Parquet export, and the range of their ids.
CREATE OR REPLACE TEMP TABLE _query_ids AS
SELECT id FROM _recsql.item_totals
ORDER BY id
LIMIT $batch_size OFFSET $start;

SELECT
    min(id) AS first_id,
    max(id) AS last_id
FROM _query_ids;

-- name: deviations
-- The deviations of a range of items.
SELECT * FROM main.deviations
WHERE item_id BETWEEN $first_id AND $last_id;

-- name: item_neighbours
-- The nearest items of the items in `_query_ids`.
SELECT * FROM _recsql.nearest_items('_query_ids', $n);

-- name: item_weights
SELECT * FROM _recsql.item_weights;

-- name: basket_weights
SELECT * FROM _recsql.basket_weights;

-- name: leanings
-- The hyperparameters, under the column names of the Parquet layout.
SELECT
    replace(list_plan, 'anonymous', 'visitors') AS purpose,
    half_life,
    decay_floor AS remainder,
    repeat_weight AS habit,
    lift_exponent AS trend
FROM _recsql.hyperparameters;

-- name: recommendations
-- The lists in `_top_n`.
SELECT
    user_id,
    rank,
    item_id,
    score,
    source
FROM _top_n
ORDER BY user_id, rank;
