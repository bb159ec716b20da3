-- p(x,j) = b(x,j) + sum(w(j,i) * (r(x,i) - b(x,i))) / sum(w(j,i)), over j's neighbours i.
-- @needs item_neighbours
CREATE OR REPLACE MACRO _recsql.item_knn_baseline(pairs, user_history, plan) AS TABLE
    WITH nearest_rated AS (
        SELECT * FROM _recsql.item_neighbours(pairs, user_history, plan)
    )

    SELECT
        neighbour.user_id,
        neighbour.item_id,
        neighbour.source_id,
        neighbour.rating,
        neighbour.baseline AS prediction_offset,
        neighbour.weight,
        neighbour.rating - (neighbour.mu + neighbour.user_bias + source_bias.bias) AS estimate,
        1 AS support
    FROM _recsql.baselines('nearest_rated', user_history, plan) AS neighbour
    INNER JOIN _recsql.biases('_recsql.item_totals') AS source_bias
        ON neighbour.source_id = source_bias.id;
