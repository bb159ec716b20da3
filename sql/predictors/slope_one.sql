-- p(x,j) = the mean of dev(j,i) + r(x,i), over the i in S(x) with card(j,i) > 0.
-- @needs deviations_for
CREATE OR REPLACE MACRO _recsql.slope_one(pairs, user_history, plan) AS TABLE
    SELECT
        user_id,
        item_id,
        other_item_id AS source_id,
        rating,
        0 AS prediction_offset,
        1 AS weight,
        dev + rating AS estimate,
        1 AS support
    FROM _recsql.deviations_for(pairs, user_history, plan);
