-- score(x,j) = the number of ratings of j, for every x. The score is its only term.
CREATE OR REPLACE MACRO _recsql.popularity(query_users, user_history, plan, result) AS TABLE
    SELECT
        query_user.user_id,
        item_totals.id AS item_id,
        CAST(item_totals.ratings AS DOUBLE) AS score,
        'ratings' AS kind
    FROM query_table(query_users) AS query_user
    CROSS JOIN _recsql.item_totals;
