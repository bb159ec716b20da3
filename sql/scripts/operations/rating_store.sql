-- Merges the staged rows into `ratings`.

-- name: fill_missing_times
-- Gives the time $now to every staged rating that has no time.
UPDATE _staged SET
    rated_at = _recsql.current_rating_time(CAST($now AS TIMESTAMP), (
        SELECT max(ratings.rated_at) FROM main.ratings
        WHERE ratings.user_id = _staged.user_id AND ratings.item_id = _staged.item_id
    ))
WHERE rated_at IS NULL;

-- name: define_writes
-- The staged ratings, and at position -1 any stored rating of the same user and item.
CREATE OR REPLACE TEMP VIEW _writes AS
SELECT
    user_id,
    item_id,
    rated_at,
    position
FROM _staged
UNION ALL
SELECT
    user_id,
    item_id,
    CASE WHEN NOT _recsql.is_far_future(rated_at) THEN rated_at END AS rated_at,
    -1 AS position
FROM main.ratings
SEMI JOIN _staged USING (user_id, item_id);

-- name: delete_superseded
-- Deletes the staged ratings that another write of the same pair supersedes. Counts the rows that
-- were superseded because they have no time.
CREATE OR REPLACE TEMP TABLE _conflicting_writes AS
SELECT _writes.* FROM _writes
SEMI JOIN _duplicate_hashes ON hash(_writes.user_id, _writes.item_id) = _duplicate_hashes.pair;

DELETE FROM _staged
WHERE position IN (
    SELECT _conflicting_writes.position FROM _conflicting_writes
    EXCEPT
    SELECT latest.position FROM _recsql.latest_ratings('_conflicting_writes') AS latest
);

WITH pairs AS (
    SELECT count(*) FILTER (WHERE rated_at IS NULL AND position >= 0) AS untimed_count
    FROM _conflicting_writes
    GROUP BY user_id, item_id
    HAVING count(rated_at) > 0
)

SELECT coalesce(sum(untimed_count), 0) AS skipped_untimed FROM pairs;

-- name: upsert
-- Updates the stored ratings that the staged ones change, and appends the new ones in their order.
CREATE OR REPLACE TEMP TABLE _update_count AS
SELECT count(*) AS updated
FROM _staged
INNER JOIN main.ratings USING (user_id, item_id)
WHERE _staged.rating <> ratings.rating;

UPDATE main.ratings SET rating = _staged.rating, rated_at = _staged.rated_at
FROM _staged
WHERE
    ratings.user_id = _staged.user_id
    AND ratings.item_id = _staged.item_id
    AND (ratings.rating <> _staged.rating OR ratings.rated_at IS DISTINCT FROM _staged.rated_at);

-- Unlike a join in the INSERT, this keeps the remaining rows in order without a sort.
DELETE FROM _staged USING main.ratings
WHERE ratings.user_id = _staged.user_id AND ratings.item_id = _staged.item_id;

INSERT INTO main.ratings (user_id, item_id, rating, rated_at)
SELECT
    user_id,
    item_id,
    rating,
    rated_at
FROM _staged;

SELECT
    (SELECT count(*) FROM _staged) AS added,
    updated
FROM _update_count;
