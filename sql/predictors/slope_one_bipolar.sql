-- p(x,j) = one weighted mean of
--     like_dev(j,i) + r(x,i), weighted by like_card(j,i), over the i that x likes, and
--     dislike_dev(j,i) + r(x,i), weighted by dislike_card(j,i), over the i that x dislikes.
-- @needs deviations_for
CREATE OR REPLACE MACRO _recsql.slope_one_bipolar(pairs, user_history, plan) AS TABLE
    SELECT
        user_id,
        item_id,
        other_item_id AS source_id,
        rating,
        0 AS prediction_offset,
        CASE WHEN centred > 0 THEN like_card ELSE dislike_card END AS weight,
        CASE WHEN centred > 0 THEN like_dev ELSE dislike_dev END + rating AS estimate,
        1 AS support
    FROM _recsql.deviations_for(pairs, user_history, plan)
    WHERE (centred > 0 AND like_card > 0) OR (centred < 0 AND dislike_card > 0);
