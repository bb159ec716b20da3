-- Each of `pairs` with the weighted average of its `terms`, or with NULL and a support of 0. DuckDB
-- pushes only some filters to the other side of an outer join, so a view groups a union instead.
CREATE OR REPLACE MACRO _recsql.join_scores(pairs, terms, plan) AS TABLE
    WITH joined_scores AS (
        SELECT
            requested.*,
            scores.score AS weighted_score,
            coalesce(scores.support, 0) AS support
        FROM query_table(pairs) AS requested
        LEFT JOIN _recsql.weighted_average(terms) AS scores
            ON requested.user_id = scores.user_id AND requested.item_id = scores.item_id
    ),

    scores_and_pairs AS (
        SELECT * FROM _recsql.weighted_average(terms)
        UNION ALL
        SELECT
            user_id,
            item_id,
            NULL AS score,
            0 AS support
        FROM query_table(pairs)
    ),

    unioned_scores AS (
        SELECT
            user_id,
            item_id,
            max(score) AS weighted_score,
            max(scores_and_pairs.support) AS support
        FROM scores_and_pairs
        GROUP BY user_id, item_id
    )

    SELECT * FROM query_table(
        CASE WHEN _recsql.is_view_plan(plan) THEN 'unioned_scores' ELSE 'joined_scores' END
    );
