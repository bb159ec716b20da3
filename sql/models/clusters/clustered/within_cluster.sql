-- As unclustered/within_cluster.sql, but `join_key` includes the user's cluster, so that only users
-- of one cluster are joined.
CREATE OR REPLACE MACRO _recsql.within_cluster(entries, user_history, plan) AS TABLE
    WITH anonymous_user_clusters AS (
        SELECT * FROM _recsql.nearest_cluster(user_history, plan)
    )

    SELECT
        entry.*,
        { 'cluster': member.cluster, 'item_id': entry.item_id } AS join_key
    FROM query_table(entries) AS entry
    INNER JOIN query_table(
        CASE plan WHEN 'anonymous' THEN 'anonymous_user_clusters' ELSE '_recsql.user_clusters' END
    ) AS member ON entry.user_id = member.id;
