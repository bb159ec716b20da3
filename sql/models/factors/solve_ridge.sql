-- For each id, the w that solves (F'F + diag(penalty)) w = F'amount + weighted_prior, where F has
-- the features of the id's rows (id, other_id, amount) in `targets`. Conjugate gradients with a
-- diagonal preconditioner converge in at most about as many iterations as w has coordinates.
CREATE OR REPLACE MACRO _recsql.solve_ridge(targets, feature_vectors, regularisers) AS TABLE
    WITH RECURSIVE unit_amounts AS (
        SELECT * REPLACE (1 AS amount) FROM query_table(targets)
    ),

    systems AS (
        SELECT
            regulariser.id,
            regulariser.penalty,
            _recsql.vector_axpy(hessian.product, 1, regulariser.penalty) AS diagonal,
            _recsql.vector_axpy(rhs.product, 1, regulariser.weighted_prior) AS residual
        FROM query_table(regularisers) AS regulariser
        INNER JOIN _recsql.sparse_matmul(targets, feature_vectors) AS rhs ON regulariser.id = rhs.id
        INNER JOIN _recsql.hessian_diagonal('unit_amounts', feature_vectors) AS hessian
            ON regulariser.id = hessian.id
    ),

    iterations AS (
        SELECT
            *,
            0 AS iteration,
            _recsql.vector_scale(residual, 0) AS w,
            _recsql.vector_divide(residual, diagonal) AS direction,
            list_dot_product(residual, _recsql.vector_divide(residual, diagonal)) AS residual_norm
        FROM systems
        UNION ALL
        (
            WITH unsolved_systems AS (
                SELECT * FROM iterations
                WHERE residual_norm > 1e-20 AND iteration < 400
            ),

            projections AS (
                SELECT
                    target.id,
                    target.other_id,
                    list_dot_product(unsolved_systems.direction, other.features) AS amount
                FROM query_table(targets) AS target
                INNER JOIN unsolved_systems ON target.id = unsolved_systems.id
                INNER JOIN query_table(feature_vectors) AS other ON target.other_id = other.id
            ),

            with_hessian_product AS (
                SELECT
                    unsolved_systems.*,
                    _recsql.vector_axpy(
                        gram_term.product,
                        1,
                        _recsql.vector_multiply(
                            unsolved_systems.penalty, unsolved_systems.direction
                        )
                    ) AS hessian_product
                FROM _recsql.sparse_matmul('projections', feature_vectors) AS gram_term
                INNER JOIN unsolved_systems ON gram_term.id = unsolved_systems.id
            ),

            with_step_size AS (
                SELECT
                    *,
                    residual_norm / list_dot_product(direction, hessian_product) AS step_size
                FROM with_hessian_product
            ),

            updated_systems AS (
                SELECT
                    * REPLACE (
                        _recsql.vector_axpy(w, step_size, direction) AS w,
                        _recsql.vector_axpy(residual, -step_size, hessian_product) AS residual
                    )
                FROM with_step_size
            ),

            preconditioned_systems AS (
                SELECT
                    *,
                    _recsql.vector_divide(residual, diagonal) AS scaled_residual
                FROM updated_systems
            ),

            with_momentum AS (
                SELECT
                    *,
                    list_dot_product(residual, scaled_residual) / residual_norm AS momentum
                FROM preconditioned_systems
            )

            SELECT
                id,
                penalty,
                diagonal,
                residual,
                iteration + 1 AS iteration,
                w,
                _recsql.vector_axpy(scaled_residual, momentum, direction) AS direction,
                momentum * residual_norm AS residual_norm
            FROM with_momentum
        )
    )

    SELECT
        id,
        w AS vector
    FROM iterations
    WHERE residual_norm <= 1e-20 OR iteration = 400;
