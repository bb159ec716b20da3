-- b(x,j) = mu + b_x + b_j, where an unknown user or item has bias 0.
CREATE OR REPLACE MACRO _recsql.baselines(pairs, user_history, plan) AS TABLE
    WITH with_biases AS (
        SELECT
            requested.*,
            parameters.mu,
            parameters.low,
            parameters.high,
            parameters.is_implicit,
            _recsql.bias(user_sums.total, user_sums.ratings, parameters.mu, parameters.damping)
                AS user_bias,
            _recsql.bias(item_sums.total, item_sums.ratings, parameters.mu, parameters.damping)
                AS item_bias,
            coalesce(user_sums.ratings, 0) AS user_ratings,
            coalesce(item_sums.ratings, 0) AS item_ratings
        FROM query_table(pairs) AS requested
        CROSS JOIN _recsql.parameters
        LEFT JOIN _recsql.query_user_totals(user_history, plan) AS user_sums
            ON requested.user_id = user_sums.id
        LEFT JOIN _recsql.item_totals AS item_sums ON requested.item_id = item_sums.id
    )

    SELECT
        *,
        mu + user_bias + item_bias AS baseline
    FROM with_biases;
