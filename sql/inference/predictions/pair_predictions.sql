-- prediction(x,j) = the weighted average of the terms of `method_name`, or b(x,j) if it has none,
-- clipped to the scale. For implicit feedback the prediction is NULL.
CREATE OR REPLACE MACRO _recsql.pair_predictions(
    method_name, form, pairs, user_history, plan
) AS TABLE
    WITH selected_method_terms AS (
        SELECT * FROM _recsql.prediction_terms(method_name, form, pairs, user_history, plan)
    ),

    scored_pairs AS (
        SELECT * FROM _recsql.join_scores(pairs, 'selected_method_terms', plan)
    )

    SELECT
        *,
        coalesce(weighted_score, baseline) AS unclipped,
        CASE
            WHEN NOT is_implicit THEN least(greatest(coalesce(weighted_score, baseline), low), high)
        END AS prediction,
        CASE WHEN weighted_score IS NULL THEN 'baseline' ELSE method_name END AS method
    FROM _recsql.baselines('scored_pairs', user_history, plan);
