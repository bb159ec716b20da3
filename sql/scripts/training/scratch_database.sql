-- Splits the ratings of a scratch database into a training set and a test set.

-- name: split_random
-- The test set is the ratings from `start` to `stop`, as fractions of a seeded shuffle.
-- The events of one user and item stay together.
CREATE OR REPLACE TEMP TABLE _split AS
WITH shuffled_rows AS (
    SELECT
        hash(hash($seed, user_id, item_id)) AS pair_hash,
        (rank() OVER (ORDER BY pair_hash) - 0.5) / count(*) OVER () AS fraction
    FROM _source
),

test_hashes AS (
    SELECT pair_hash FROM shuffled_rows
    WHERE fraction >= $start AND fraction < $stop
)

SELECT
    *,
    hash(hash($seed, user_id, item_id)) IN (SELECT test_hashes.pair_hash FROM test_hashes)
        AS is_test
FROM _source;

-- name: apply_split
-- The models are built from only a seeded `share` of the training set.
DELETE FROM ${source};

INSERT INTO ${source} BY NAME
SELECT ${columns} FROM _split
WHERE NOT is_test AND hash(hash('share', $seed, user_id, item_id)) / pow(2, 64) <= $share;

CREATE OR REPLACE TEMP TABLE _test AS
SELECT ${columns} FROM _split
WHERE is_test;

DROP TABLE _split;

SELECT
    (SELECT count(*) FROM ${source}) AS training_count,
    (SELECT count(*) FROM _test) AS test_count;

-- name: convert_test_events
-- Reduces the test events to the (user, item) pairs that count as seen.
CREATE OR REPLACE TEMP TABLE _test AS
SELECT
    user_id,
    item_id,
    1 AS rating
FROM _recsql.strengths('_test', '_recsql.event_log_statistics', '_recsql.no_time_decay')
WHERE strength > 0 AND event_count > 0;
