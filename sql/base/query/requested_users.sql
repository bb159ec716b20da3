-- The distinct users in `pairs`. A view plan requests all users and reads them from user_totals,
-- since a filter on items would not be pushed down this far through `pairs`.
CREATE OR REPLACE MACRO _recsql.requested_users(pairs, plan) AS TABLE
    WITH every_user AS (
        SELECT id AS user_id FROM _recsql.user_totals
    )

    SELECT DISTINCT user_id
    FROM query_table(CASE WHEN _recsql.is_view_plan(plan) THEN 'every_user' ELSE pairs END);
