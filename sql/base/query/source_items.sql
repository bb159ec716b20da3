-- The items that the users in `pairs` have rated: the required columns of an item-by-item matrix.
-- In a batch the users share them, and `partition_id` is NULL. Under the plan 'by_user' it is the
-- user id, since a filter on users is pushed down through an aggregate only on a grouping column.
CREATE OR REPLACE MACRO _recsql.source_items(pairs, user_history, plan) AS TABLE
    SELECT DISTINCT
        CASE WHEN plan = 'by_user' THEN history.user_id END AS partition_id,
        history.item_id
    FROM query_table(user_history) AS history
    INNER JOIN _recsql.requested_users(pairs, plan) AS query_user
        ON history.user_id = query_user.user_id;
