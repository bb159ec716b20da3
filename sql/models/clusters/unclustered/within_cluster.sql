-- Rows of (user_id, item_id), each with the `join_key` on which it is joined to other users' rows.
-- Without clusters, that is its item id.
CREATE OR REPLACE MACRO _recsql.within_cluster(entries, user_history, plan) AS TABLE
    SELECT
        *,
        item_id AS join_key
    FROM query_table(entries);
