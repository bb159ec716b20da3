-- The rows of `user_history` that belong to `query_users`.
CREATE OR REPLACE MACRO _recsql.query_user_history(query_users, user_history) AS TABLE
    SELECT history.* FROM query_table(user_history) AS history
    INNER JOIN query_table(query_users) AS query_user ON history.user_id = query_user.user_id;
