-- score(x,j) = the number of times that x has bought j, with ties to the item that more users have.
-- The score is its only term. It lists only repeats.
CREATE OR REPLACE MACRO _recsql.own_most_bought(query_users, user_history, plan, result) AS TABLE
    SELECT
        history.user_id,
        history.item_id,
        history.event_count + 1e-9 * coalesce(item_totals.ratings, 0) AS score,
        'habit' AS kind
    FROM _recsql.query_user_history(query_users, user_history) AS history
    LEFT JOIN _recsql.item_totals ON history.item_id = item_totals.id
    WHERE history.event_count > 0 AND history.strength > 0;
