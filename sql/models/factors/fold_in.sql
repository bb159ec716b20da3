-- The vector of each user in `user_history` that minimises the loss of mf.sql, with the item
-- vectors fixed.
CREATE OR REPLACE MACRO _recsql.fold_in(user_history) AS TABLE
    WITH residuals AS MATERIALIZED (
        SELECT
            history.user_id AS id,
            history.item_id AS other_id,
            item_vectors.posterior_variance,
            (history.rating - training.mu) / training.rating_stddev - item_vectors.bias AS amount
        FROM query_table(user_history) AS history
        INNER JOIN _recsql.item_vectors ON history.item_id = item_vectors.id
        CROSS JOIN _recsql_kept.training
    ),

    rated_item_vectors AS MATERIALIZED (
        SELECT * FROM _recsql.item_vectors
        WHERE id IN (SELECT residuals.other_id FROM residuals)
    ),

    rated_indicators AS (
        SELECT * REPLACE (1 AS amount) FROM residuals
    ),

    rated_implicit_factors AS (
        SELECT
            id,
            implicit_factors AS features
        FROM rated_item_vectors
    ),

    user_counts AS MATERIALIZED (
        SELECT
            id,
            count(*) AS ratings,
            sum(posterior_variance) AS variance_sum
        FROM residuals
        GROUP BY id
    ),

    user_regularisers AS MATERIALIZED (
        SELECT
            user_counts.id,
            _recsql.penalties(training.penalties, user_counts.variance_sum) AS penalty,
            _recsql.vector_multiply(training.penalties, priors.prior) AS weighted_prior
        FROM user_counts
        INNER JOIN _recsql.priors(
            'rated_indicators', 'rated_implicit_factors', 'user_counts'
        ) AS priors ON user_counts.id = priors.id
        CROSS JOIN _recsql_kept.training
    )

    SELECT
        fitted.id,
        user_counts.ratings,
        fitted.vector
    FROM _recsql.solve_ridge('residuals', 'rated_item_vectors', 'user_regularisers') AS fitted
    INNER JOIN user_counts ON fitted.id = user_counts.id;
