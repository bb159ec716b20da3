-- score(x,j) = j's share of recent interest, for every x. The score is its only term.
CREATE OR REPLACE MACRO _recsql.trending(query_users, user_history, plan, result) AS TABLE
    SELECT
        query_user.user_id,
        trends.id AS item_id,
        trends.share AS score,
        'trend' AS kind
    FROM query_table(query_users) AS query_user
    CROSS JOIN _recsql.trends;
