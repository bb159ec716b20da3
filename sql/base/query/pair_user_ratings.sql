-- For each pair (x,j), one row for every i in S(x), where i is NULL if it equals j. Because that
-- column needs both inputs, the planner cannot first join each pair to a whole row of an item
-- matrix.
CREATE OR REPLACE MACRO _recsql.pair_user_ratings(pairs, user_history, plan) AS TABLE
    SELECT
        requested.user_id,
        requested.item_id,
        nullif(history.item_id, requested.item_id) AS other_item_id,
        history.rating,
        history.mean,
        history.centred
    FROM query_table(pairs) AS requested
    INNER JOIN _recsql.centred_ratings(user_history, plan) AS history
        ON _recsql.hot_key(requested.user_id) = history.user_id;
