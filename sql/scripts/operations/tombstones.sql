-- Prevents a reload from restoring the rows that `forget` and `unrate` removed.

-- name: add
-- Adds a tombstone for each of `users`, or for their rows with `item`. It replaces those that it
-- covers. A stored time may be ahead of the clock, if it is a local time, and is covered too.
CREATE OR REPLACE TEMP TABLE _new_tombstones AS
WITH removed_users AS (
    SELECT DISTINCT unnest($users) AS user_id
),

removed_rows AS (
    SELECT
        user_id,
        max(${time}) AS last_time
    FROM ${source}
    WHERE
        user_id IN $users
        AND item_id = coalesce($item, item_id)
        AND NOT _recsql.is_far_future(${time})
    GROUP BY user_id
),

file_key AS (
    SELECT coalesce(min(hash_key), $new_key) AS hash_key FROM _recsql_kept.tombstones
)

SELECT
    hash_key,
    _recsql.tombstone_hash(hash_key, user_id, '') AS user_hash,
    _recsql.tombstone_hash(hash_key, user_id, CAST($item AS VARCHAR)) AS pair_hash,
    greatest(CAST($now AS TIMESTAMP), last_time) AS removed_at
FROM removed_users
LEFT JOIN removed_rows USING (user_id)
CROSS JOIN file_key;

DELETE FROM _recsql_kept.tombstones USING _new_tombstones AS added
WHERE
    tombstones.user_hash = added.user_hash
    AND tombstones.removed_at <= added.removed_at
    AND (added.pair_hash IS NULL OR tombstones.pair_hash = added.pair_hash);

INSERT INTO _recsql_kept.tombstones SELECT * FROM _new_tombstones;

-- name: delete_covered_rows
-- Deletes the rows of a table that have a tombstone, and no time after it.
DELETE FROM ${table} AS incoming USING (
    SELECT
        incoming_users.user_id AS removed_user,
        tombstones.*
    FROM (SELECT DISTINCT user_id FROM ${table}) AS incoming_users
    CROSS JOIN (SELECT DISTINCT hash_key FROM _recsql_kept.tombstones) AS file_keys -- noqa: ST05
    INNER JOIN _recsql_kept.tombstones -- noqa: AL04
        ON
            _recsql.tombstone_hash(file_keys.hash_key, incoming_users.user_id, '')
            = tombstones.user_hash
) AS removed
WHERE
    incoming.user_id = removed.removed_user
    AND (${time} > removed.removed_at) IS NOT TRUE
    AND (
        removed.pair_hash IS NULL
        OR removed.pair_hash
        = _recsql.tombstone_hash(removed.hash_key, incoming.user_id, incoming.item_id)
    )
    AND NOT ${is_exempt};
