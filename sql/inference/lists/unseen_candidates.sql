-- scored_candidates.sql, without the items that each query user has seen.
CREATE OR REPLACE MACRO _recsql.unseen_candidates(
    method_name, query_users, user_history, plan
) AS TABLE
    SELECT candidate.*
    FROM _recsql.scored_candidates(method_name, query_users, user_history, plan) AS candidate
    ANTI JOIN _recsql.seen_items(query_users, user_history, plan) AS seen
        ON candidate.user_id = seen.user_id AND candidate.item_id = seen.item_id;
