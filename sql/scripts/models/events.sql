-- Computes user histories from `events` for lists, and inspects `ratings` for a rebuild.

-- name: create_user_histories
-- s(x,i) for `users`, from the current events; if `users` is NULL, for all users in `log`.
CREATE OR REPLACE TEMP TABLE _user_histories AS
WITH requested_user_events AS (
    SELECT * FROM main.events
    WHERE user_id IN (SELECT unnest(CAST($users AS VARCHAR[])))
),

log AS (
    SELECT
        * EXCLUDE (user_id),
        _recsql.user_key(log_row.user_id) AS user_id
    FROM query_table(CASE WHEN $users IS NULL THEN $log ELSE 'requested_user_events' END) AS log_row
)

SELECT * FROM _recsql.event_histories('log', $plan)
WHERE user_id IS NOT NULL
ORDER BY user_id;

-- name: create_user_history
-- s(x,i) for one `user` under the typed id `key`, since the id type may not represent a new user's
-- id before the next refresh.
CREATE OR REPLACE TEMP TABLE _user_histories AS
WITH log AS (
    SELECT * REPLACE (_recsql.user_key($key) AS user_id) FROM main.events
    WHERE events.user_id = $user
)

SELECT * FROM _recsql.event_histories('log', $plan);

-- name: describe_ratings_relation
-- Whether `ratings` is a table, and its number of columns.
SELECT
    min(relations.table_type) <> 'VIEW' AS is_table,
    count(*) AS column_count
FROM information_schema.tables AS relations
INNER JOIN information_schema.columns USING (table_catalog, table_schema, table_name)
WHERE table_catalog = current_database() AND table_schema = 'main' AND table_name = 'ratings';
