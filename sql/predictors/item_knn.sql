-- p(x,j) = sum(w(j,i) * r(x,i)) / sum(w(j,i)), over the items i that are j's neighbours.
-- @needs item_neighbours
CREATE OR REPLACE MACRO _recsql.item_knn(pairs, user_history, plan) AS TABLE
    SELECT
        user_id,
        item_id,
        source_id,
        rating,
        0 AS prediction_offset,
        weight,
        rating AS estimate,
        1 AS support
    FROM _recsql.item_neighbours(pairs, user_history, plan);
