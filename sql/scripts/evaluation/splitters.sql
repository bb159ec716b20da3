-- The splits that fill `_split`, other than the random one in training/scratch_database.sql.

-- name: from_test_ratings
-- The test set is the staged ratings. Stored ratings of the same pairs are excluded from training.
CREATE OR REPLACE TEMP TABLE _split AS
SELECT
    *,
    FALSE AS is_test
FROM _source
ANTI JOIN _staged USING (user_id, item_id)
UNION ALL BY NAME
SELECT
    user_id,
    item_id,
    rating,
    TRUE AS is_test
FROM _recsql.latest_ratings('_staged');

-- name: from_test_events
-- The test set is the staged events. Stored events with the same pair and time are excluded from
-- training.
CREATE OR REPLACE TEMP TABLE _split AS
SELECT
    _source.*,
    FALSE AS is_test
FROM _source
ANTI JOIN _staged_events(NULL) AS _staged_events
    ON
        _source.user_id = _staged_events.user_id
        AND _source.item_id = _staged_events.item_id
        AND _source.occurred_at IS NOT DISTINCT FROM _staged_events.occurred_at
UNION ALL BY NAME
SELECT
    *,
    TRUE AS is_test
FROM _staged_events(NULL);

-- name: by_time
-- The test set is about the latest `share` of the rows. Rows with equal times are not separated.
CREATE OR REPLACE TEMP TABLE _split AS
SELECT
    *,
    (rank() OVER (ORDER BY ${time_column}) - 0.5) / count(*) OVER () >= 1 - $share AS is_test
FROM _source;

SELECT count(*) - count(${time_column}) AS untimed_count FROM _source;

-- name: by_users
-- The protocol of Lemire and Maclachlan: in a seeded order, whole users go to the training set
-- until it has 50,000 ratings, then to the test set until it has 100,000. A smaller file is split 1
-- to 2.
CREATE OR REPLACE TEMP TABLE _split AS
WITH shuffled_users AS (
    SELECT
        user_id,
        sum(count(*)) OVER (ORDER BY hash(hash($seed, user_id))) - count(*) AS preceding_count,
        least(50000, sum(count(*)) OVER () / 3) AS training_count,
        count(*) AS rating_count
    FROM _source
    GROUP BY user_id
)

SELECT
    _source.*,
    shuffled_users.preceding_count >= shuffled_users.training_count AS is_test
FROM _source
INNER JOIN shuffled_users USING (user_id)
WHERE
    shuffled_users.preceding_count < shuffled_users.training_count + 100000
    AND (shuffled_users.rating_count > 1 OR NOT is_test);
