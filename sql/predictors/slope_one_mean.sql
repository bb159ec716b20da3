-- p(x,j) = mean(x) + the mean of dev(j,i), over the i in S(x) with card(j,i) > 0.
-- @needs deviations_for
-- @offset_label user mean
CREATE OR REPLACE MACRO _recsql.slope_one_mean(pairs, user_history, plan) AS TABLE
    SELECT
        user_id,
        item_id,
        other_item_id AS source_id,
        rating,
        mean AS prediction_offset,
        1 AS weight,
        dev AS estimate,
        1 AS support
    FROM _recsql.deviations_for(pairs, user_history, plan);
