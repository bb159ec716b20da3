-- p(x,j) = sum(card(j,i) * (dev(j,i) + r(x,i))) / sum(card(j,i)), over the i in S(x).
-- @needs deviations_for
CREATE OR REPLACE MACRO _recsql.slope_one_weighted(pairs, user_history, plan) AS TABLE
    SELECT
        user_id,
        item_id,
        other_item_id AS source_id,
        rating,
        0 AS prediction_offset,
        card AS weight,
        dev + rating AS estimate,
        1 AS support
    FROM _recsql.deviations_for(pairs, user_history, plan);
