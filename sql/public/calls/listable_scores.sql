-- score(x,j) by the configured ranking, for each scored item that x's list may contain. It is
-- rounded as in top_n.sql, so that ORDER BY score DESC, item_id gives the order of a list.
CREATE OR REPLACE MACRO _recsql.listable_scores(query_users, user_history, plan) AS TABLE
    -- DuckDB does not push a filter to the other side of an anti join, which would then read every
    -- user's history. It does push a filter into both branches of a union.
    WITH candidates_and_seen AS (
        SELECT * FROM _recsql.scored_candidates('${ranking}', query_users, user_history, plan)
        UNION ALL BY NAME
        SELECT
            user_id,
            item_id
        FROM _recsql.seen_items(query_users, user_history, plan)
    ),

    unseen_scores AS (
        SELECT
            user_id,
            item_id,
            max(candidates_and_seen.sort_score) AS sort_score
        FROM candidates_and_seen
        GROUP BY user_id, item_id
        HAVING count(candidates_and_seen.sort_score) = count(*)
    ),

    scores_with_repeats AS (
        SELECT * FROM _recsql.scored_candidates('${ranking}', query_users, user_history, plan)
    )

    SELECT
        user_id,
        item_id,
        round(sort_score, 11) AS score
    FROM
        query_table(
            CASE WHEN ${repeats} THEN 'scores_with_repeats' ELSE 'unseen_scores' END
        ) AS candidate
    ANTI JOIN _recsql.default_item_filters AS item_filter ON candidate.item_id = item_filter.id;
