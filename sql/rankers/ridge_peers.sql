-- score(x,j) = item-ridge's score + 0.6 * that of peers, each divided by its maximum for x.
-- Their errors differ, so the sum is slightly better than either, and costs as much as both.
-- @needs item_weights
-- @settings second_hop popularity_penalty ridge_penalty ridge_neighbours
CREATE OR REPLACE MACRO _recsql.ridge_peers(query_users, user_history, plan, result) AS TABLE
    WITH components AS NOT MATERIALIZED (
        SELECT
            user_id,
            item_id,
            'item-ridge' AS kind,
            1 AS mix_weight,
            score
        FROM _recsql.item_ridge(query_users, user_history, plan, 'scores')
        UNION ALL
        SELECT
            user_id,
            item_id,
            'peers' AS kind,
            0.6 AS mix_weight,
            score
        FROM _recsql.peers(query_users, user_history, plan, 'scores')
    ),

    terms AS (
        SELECT
            user_id,
            item_id,
            kind,
            mix_weight * components.score / max(components.score) OVER (PARTITION BY user_id, kind)
                AS score
        FROM components
    ),

    scores AS (
        SELECT
            user_id,
            item_id,
            sum(terms.score) AS score
        FROM terms
        GROUP BY user_id, item_id
    )

    SELECT * FROM query_table(result);
