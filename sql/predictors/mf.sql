-- p(x,j) = mu + rating_stddev * (b_x + b_j + p_x . q_j), with biases and vectors that minimise
--     the sum of (standardised rating - b_x - b_j - p_x . q_j)^2
--     + the sum of penalty(k) * (coordinate k - its prior)^2, for the priors of priors.sql
--     + the sum of posterior_variance(j) * |p_x|^2 + posterior_variance(x) * |q_j|^2
-- scripts/training/ learns the item vectors. A user's vector is folded in from their ratings.
-- @needs item_vectors
-- @term_label taste
-- @offset_label mean and biases
CREATE OR REPLACE MACRO _recsql.mf(pairs, user_history, plan) AS TABLE
    SELECT
        requested.user_id,
        requested.item_id,
        'factors' AS source_id,
        CAST(NULL AS DOUBLE) AS rating,
        training.mu + training.rating_stddev * (user_side.vector[1] + item_side.bias)
            AS prediction_offset,
        1 AS weight,
        training.rating_stddev
        * (list_dot_product(user_side.vector, item_side.features) - user_side.vector[1])
            AS estimate,
        user_side.ratings AS support
    FROM query_table(pairs) AS requested
    INNER JOIN _recsql.query_user_vectors(user_history, plan) AS user_side
        ON requested.user_id = user_side.id
    INNER JOIN _recsql.item_vectors AS item_side ON requested.item_id = item_side.id
    CROSS JOIN _recsql_kept.training;
