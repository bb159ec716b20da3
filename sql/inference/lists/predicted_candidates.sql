-- score(x,j) = the prediction of `method_name`, for the pairs that do not fall back to the
-- baseline. sort_score is the unclipped prediction, which breaks ties at the top of the scale.
CREATE OR REPLACE MACRO _recsql.predicted_candidates(
    method_name, form, pairs, user_history, plan
) AS TABLE
    SELECT
        user_id,
        item_id,
        prediction AS score,
        unclipped AS sort_score
    FROM _recsql.pair_predictions(method_name, form, pairs, user_history, plan)
    WHERE method = method_name AND user_ratings > 0;
