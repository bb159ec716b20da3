-- The distinct items in `pairs`. See requested_users.sql.
CREATE OR REPLACE MACRO _recsql.requested_items(pairs, plan) AS TABLE
    WITH every_item AS (
        SELECT id AS item_id FROM _recsql.known_items()
    )

    SELECT DISTINCT item_id
    FROM query_table(CASE WHEN _recsql.is_view_plan(plan) THEN 'every_item' ELSE pairs END);
