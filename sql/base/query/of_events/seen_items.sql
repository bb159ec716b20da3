-- The items excluded from the query users' lists: those with event_count > 0, unless `plan` is
-- 'repeats'.
CREATE OR REPLACE MACRO _recsql.seen_items(query_users, user_history, plan) AS TABLE
    SELECT * FROM _recsql.query_user_history(query_users, user_history)
    WHERE plan <> 'repeats' AND event_count > 0;
