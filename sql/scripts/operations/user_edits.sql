-- Changes to the ratings of single users.

-- name: rate
-- Sets one rating, with the time $now.
MERGE INTO main.ratings USING (SELECT cast($now AS TIMESTAMP) AS rated_at) AS clock
    ON ratings.user_id = $user AND ratings.item_id = $item
WHEN MATCHED THEN
    UPDATE SET
        rating = $rating,
        rated_at = _recsql.current_rating_time(clock.rated_at, ratings.rated_at)
WHEN NOT MATCHED THEN
    INSERT (user_id, item_id, rating, rated_at)
    VALUES ($user, $item, $rating, clock.rated_at);

-- name: forget
-- Removes users from recsql's tables, and counts their ratings or events. The refresh that follows
-- updates the derived tables.
CREATE OR REPLACE TEMP TABLE _forgotten AS
SELECT
    user_id,
    count(*) AS row_count
FROM ${source}
WHERE user_id IN $users
GROUP BY user_id;

DELETE FROM ${source}
WHERE user_id IN $users;

DELETE FROM main.events
WHERE user_id IN $users;

DELETE FROM main.recommendations
WHERE user_id IN $users;

SELECT * FROM _forgotten;

-- name: list_other_tables
-- The user-defined tables that have a user_id column.
WITH user_id_columns AS (
    FROM duckdb_columns()
    WHERE column_name = 'user_id'
)

SELECT schema_name || '.' || table_name AS name
FROM duckdb_tables()
SEMI JOIN user_id_columns USING (table_oid)
WHERE
    database_name = current_database()
    AND NOT starts_with(schema_name, '_recsql')
    AND name NOT IN ('main.ratings', 'main.events', 'main.recommendations')
ORDER BY name;
