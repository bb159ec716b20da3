-- predicted_candidates.sql for each query user and each eligible item. A view uses the inlined
-- pairs, which allow filter pushdown.
CREATE OR REPLACE MACRO _recsql.candidates_by_prediction(
    method_name, query_users, user_history, plan
) AS TABLE
    WITH inlined_candidate_pairs AS NOT MATERIALIZED (
        SELECT
            query_user.user_id,
            eligible.id AS item_id
        FROM query_table(query_users) AS query_user
        CROSS JOIN _recsql.eligible_items(method_name) AS eligible
    ),

    materialized_candidate_pairs AS MATERIALIZED (
        SELECT * FROM inlined_candidate_pairs
    )

    SELECT *
    FROM
        _recsql.predicted_candidates(
            method_name,
            CASE plan WHEN 'by_item' THEN 'plain' ELSE _recsql.form_for_many_items() END,
            CASE
                WHEN _recsql.is_view_plan(plan) THEN 'inlined_candidate_pairs'
                ELSE 'materialized_candidate_pairs'
            END,
            user_history,
            plan
        )
    WHERE item_id IN (SELECT eligible.id FROM _recsql.eligible_items(method_name) AS eligible);
