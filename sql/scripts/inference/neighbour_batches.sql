-- Finds the kNN neighbours for a batch of pairs, several times as fast as the macros in
-- models/similarity/, which suit a few pairs. Items and users are handled symmetrically: a pair is
-- an `id` of one `side` at a `coordinate`, and its candidates are the other ids that have a rating
-- at that coordinate.

-- name: item_side
CREATE OR REPLACE TEMP MACRO _as_entries(relation) AS TABLE
    SELECT
        *,
        item_id AS id,
        user_id AS coordinate
    FROM query_table(relation);

-- name: user_side
CREATE OR REPLACE TEMP MACRO _as_entries(relation) AS TABLE
    SELECT
        *,
        user_id AS id,
        join_key AS coordinate
    FROM _recsql.within_cluster(relation, '_recsql.interactions', 'stored');

-- name: number_ids
-- Ids are numbered in tie-breaking order. `batch` is NULL for an id that is in no requested pair.
CREATE OR REPLACE TEMP TABLE _id_numbers AS
WITH batches AS (
    SELECT DISTINCT
        ${side}_id AS id,
        batch
    FROM _batched_pairs
)

SELECT
    totals.* EXCLUDE (id),
    totals.id AS original_id,
    CAST(row_number() OVER (
        ORDER BY _recsql.id_sort_key(totals.id, ${numeric_ids}), totals.id
    ) AS INTEGER) AS id,
    batches.batch
FROM _recsql.${side}_totals AS totals
LEFT JOIN batches ON totals.id = batches.id;

CREATE OR REPLACE TEMP TABLE _coordinates AS
SELECT
    coordinate AS original_id,
    CAST(row_number() OVER () AS INTEGER) AS coordinate
FROM _as_entries('_recsql.interactions')
GROUP BY original_id;

-- Sorting by a key keeps few sums or heaps active at a time.
CREATE OR REPLACE TEMP TABLE _ratings_by_id AS
SELECT
    _id_numbers.id,
    _coordinates.coordinate,
    entry.rating
FROM _as_entries('_recsql.interactions') AS entry
INNER JOIN _id_numbers ON entry.id = _id_numbers.original_id
INNER JOIN _coordinates ON entry.coordinate = _coordinates.original_id
ORDER BY _id_numbers.id;

CREATE OR REPLACE TEMP TABLE _ratings_by_coordinate AS
SELECT * FROM _ratings_by_id
ORDER BY coordinate, id;

CREATE OR REPLACE TEMP TABLE _mirrored_weights (
    batch INTEGER,
    id INTEGER,
    other_id INTEGER,
    weight DOUBLE
);

-- name: compute_weights
-- The weights of one batch's ids. Since w(a,b) = w(b,a), with `use_symmetry` a batch stores the
-- mirrored weights for later batches, and skips the ids of earlier batches.
CREATE OR REPLACE TEMP TABLE _query_ids AS
SELECT _ratings_by_id.* FROM _ratings_by_id
INNER JOIN _id_numbers ON _ratings_by_id.id = _id_numbers.id
WHERE _id_numbers.batch = $batch;

CREATE OR REPLACE TEMP TABLE _remaining_ids AS
SELECT * FROM _id_numbers
WHERE NOT $use_symmetry OR batch IS NULL OR batch >= $batch;

CREATE OR REPLACE TEMP TABLE _batch_weights AS
WITH batch_similarities AS (
    SELECT * FROM _recsql.similarity(
        '_query_ids', '_id_numbers', '_ratings_by_id', '_remaining_ids'
    )
)

SELECT
    id,
    other_id,
    weight
FROM _recsql.neighbour_weights('batch_similarities', $similarity);

INSERT INTO _mirrored_weights
SELECT
    _remaining_ids.batch,
    _batch_weights.other_id AS id,
    _batch_weights.id AS other_id,
    _batch_weights.weight
FROM _batch_weights
INNER JOIN _remaining_ids ON _batch_weights.other_id = _remaining_ids.id
WHERE $use_symmetry AND _remaining_ids.batch > $batch;

-- name: select_neighbours
-- The batch's matrix rows are flattened in row-major order, as in pair_batches.sql. The rounded
-- similarity and the tie-breaking id are packed into one sort key, so that DuckDB can keep a heap
-- of `k` keys for each pair.
CREATE OR REPLACE TEMP TABLE _row_offsets AS
SELECT
    id,
    original_id,
    (row_number() OVER () - 1) * $width AS row_offset
FROM _id_numbers
WHERE batch = $batch;

CREATE OR REPLACE TEMP TABLE _slice AS
WITH matrix_rows AS (
    SELECT * FROM _batch_weights
    UNION ALL
    SELECT * EXCLUDE (batch) FROM _mirrored_weights
    WHERE batch = $batch
)

SELECT
    _row_offsets.row_offset + matrix_rows.other_id AS cell,
    matrix_rows.weight,
    CAST(_recsql.rounded_similarity(matrix_rows.weight) * 1e12 AS BIGINT) * $max_ids
    + ($max_ids - matrix_rows.other_id) AS sort_key
FROM matrix_rows
INNER JOIN _row_offsets ON matrix_rows.id = _row_offsets.id;

CREATE OR REPLACE TEMP TABLE _numbered_pairs AS
SELECT
    CAST(row_number() OVER (ORDER BY _coordinates.coordinate) AS INTEGER) AS pair_number,
    entry.user_id,
    entry.item_id,
    _coordinates.coordinate,
    _row_offsets.row_offset
FROM _as_entries('_batch') AS entry
INNER JOIN _row_offsets ON entry.id = _row_offsets.original_id
INNER JOIN _coordinates ON entry.coordinate = _coordinates.original_id;

-- A table shows the planner that this is the larger side of the joins that follow.
CREATE OR REPLACE TEMP TABLE _selected_neighbours AS
WITH heaps AS (
    SELECT
        _numbered_pairs.pair_number,
        max(_slice.sort_key, $k) AS sort_keys
    FROM _ratings_by_coordinate AS candidate
    INNER JOIN _numbered_pairs ON candidate.coordinate = _numbered_pairs.coordinate
    INNER JOIN _slice ON _numbered_pairs.row_offset + candidate.id = _slice.cell
    GROUP BY _numbered_pairs.pair_number
),

top_k AS (
    SELECT
        _numbered_pairs.pair_number,
        _numbered_pairs.coordinate,
        _numbered_pairs.row_offset,
        CAST($max_ids - unnest(heaps.sort_keys) % $max_ids AS INTEGER) AS id
    FROM heaps
    INNER JOIN _numbered_pairs ON heaps.pair_number = _numbered_pairs.pair_number
)

SELECT
    pair_number,
    coordinate,
    id,
    row_offset + id AS cell
FROM top_k;

CREATE OR REPLACE TEMP VIEW _batch_neighbours AS
SELECT
    _numbered_pairs.user_id,
    _numbered_pairs.item_id,
    _id_numbers.original_id AS source_id,
    candidate.rating,
    _slice.weight
FROM _selected_neighbours
INNER JOIN _numbered_pairs ON _selected_neighbours.pair_number = _numbered_pairs.pair_number
INNER JOIN _slice ON _selected_neighbours.cell = _slice.cell
INNER JOIN _id_numbers ON _selected_neighbours.id = _id_numbers.id
-- Every row has a match, but the planner would underestimate an inner join on two keys.
LEFT JOIN _ratings_by_coordinate AS candidate
    ON
        _selected_neighbours.coordinate = candidate.coordinate
        AND _selected_neighbours.id = candidate.id;
