-- Predicts many pairs into `_predictions`, a batch at a time.

-- name: create_predictions
-- The empty table into which each batch inserts its predictions.
CREATE OR REPLACE TEMP TABLE _predictions (
    user_id ${user_type},
    item_id ${item_type},
    prediction DOUBLE,
    method VARCHAR,
    support BIGINT,
    requested_method VARCHAR
);

-- name: collect_pairs
CREATE OR REPLACE TEMP TABLE _pairs AS
SELECT DISTINCT
    _recsql.user_key(user_id) AS user_id,
    _recsql.item_key(item_id) AS item_id
FROM query_table($relation);

-- name: choose_form
SELECT
    form,
    co_ratings // (SELECT greatest(count(DISTINCT user_id), 1) FROM _pairs) AS user_cost
FROM _recsql.cheaper_form('_pairs');

-- name: plan_batches
-- Splits the pairs into batches of about `budget` rows of work, so that memory stays bounded. A
-- batch is a range of ids of the `side` that the method compares. Each id costs `row_cost` for its
-- matrix row, and each pair costs the rating count of its id on the other side.
CREATE OR REPLACE TEMP TABLE _batched_pairs AS
WITH costs AS (
    SELECT
        pairs.${side}_id AS id,
        $row_cost + coalesce(sum(other.ratings), 0) AS cost
    FROM _pairs AS pairs
    LEFT JOIN _recsql.${other_side}_totals AS other ON pairs.${other_side}_id = other.id
    GROUP BY ALL
),

batches AS (
    SELECT
        id,
        sum(cost) OVER (ORDER BY id) // $budget AS batch
    FROM costs
)

SELECT
    pairs.*,
    batches.batch
FROM _pairs AS pairs
INNER JOIN batches ON pairs.${side}_id IS NOT DISTINCT FROM batches.id;

SELECT
    batch,
    count(DISTINCT ${side}_id) AS id_count
FROM _batched_pairs
GROUP BY batch
ORDER BY batch;

-- name: load_batch
-- One batch of pairs. A table gives the planner the row count and the range of ids.
CREATE OR REPLACE TEMP TABLE _batch AS
SELECT
    user_id,
    item_id
FROM _batched_pairs
WHERE batch = $batch;

-- name: order_ratings
-- All ratings of the items that the query users have rated, sorted by item. In that order they
-- access one column of the item-by-item matrix at a time, which stays in the CPU cache.
CREATE OR REPLACE TEMP TABLE _ratings_by_source AS
SELECT * FROM _recsql.interactions
WHERE
    item_id IN (
        SELECT history.item_id
        FROM _recsql.source_items('_pairs', '_recsql.interactions', 'stored') AS history
    )
ORDER BY item_id;

-- name: number_ratings
-- The query users' ratings, sorted by user, for `slice_deviations`.
CREATE OR REPLACE TEMP TABLE _item_numbers AS
SELECT * FROM _recsql.item_numbers;

CREATE OR REPLACE TEMP TABLE _numbered_ratings AS
SELECT
    history.*,
    _item_numbers.number
FROM _recsql.centred_ratings('_recsql.interactions', 'stored') AS history
INNER JOIN _item_numbers ON history.item_id = _item_numbers.id
WHERE history.user_id IN (SELECT _pairs.user_id FROM _pairs)
ORDER BY history.user_id, _item_numbers.number;

-- name: slice_deviations
-- Equivalent to stored/deviations_for.sql for one batch, in half the time. The batch's matrix rows
-- are flattened in row-major order, so DuckDB can use a perfect hash join on up to a million cells.
CREATE OR REPLACE TEMP TABLE _slice_rows AS
SELECT
    item_id,
    (row_number() OVER (ORDER BY item_id) - 1) * (SELECT count(*) FROM _item_numbers) AS row_offset
FROM _recsql.requested_items('_batch', 'stored');

CREATE OR REPLACE TEMP VIEW _sliced_deviations AS
WITH cells AS (
    SELECT
        matrix.* EXCLUDE (item_id),
        _slice_rows.row_offset + _item_numbers.number AS cell
    FROM _recsql.all_deviations AS matrix
    INNER JOIN _slice_rows ON matrix.item_id = _slice_rows.item_id
    INNER JOIN _item_numbers ON matrix.other_item_id = _item_numbers.id
    -- Removes no rows, but tells the planner that this is the smaller side of the join.
    LIMIT ${cell_count} -- noqa: AM09
),

batch_pairs AS (
    SELECT
        _batch.*,
        _slice_rows.row_offset
    FROM _batch
    INNER JOIN _slice_rows ON _batch.item_id = _slice_rows.item_id
)

SELECT
    batch_pairs.user_id,
    batch_pairs.item_id,
    history.rating,
    history.mean,
    history.centred,
    cells.* EXCLUDE (cell)
FROM _numbered_ratings AS history
INNER JOIN batch_pairs ON history.user_id = batch_pairs.user_id
INNER JOIN cells ON batch_pairs.row_offset + history.number = cells.cell;

-- name: predict_batch
-- prediction(x,j) for one batch.
INSERT INTO _predictions
SELECT
    user_id,
    item_id,
    prediction,
    method,
    support,
    $method AS requested_method
FROM _recsql.pair_predictions($method, $form, '_batch', $user_history, $plan);
