-- p(x,j) = the mean of r(v,j) over the users v who are x's neighbours.
-- @needs user_neighbours
-- @term_label user
CREATE OR REPLACE MACRO _recsql.user_knn_mean(pairs, user_history, plan) AS TABLE
    SELECT
        user_id,
        item_id,
        source_id,
        rating,
        0 AS prediction_offset,
        1 AS weight,
        rating AS estimate,
        1 AS support
    FROM _recsql.user_neighbours(pairs, user_history, plan);
