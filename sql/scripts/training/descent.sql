-- Learns the vectors of predictors/mf.sql by gradient steps, alternating between users and items.
-- priors.sql in this directory learns their priors and penalties.

-- name: initialise_state
-- Standardises the ratings, and gives every user and item a small, seeded, random vector.
-- Users and items are numbered from 0, which lets DuckDB join them by position.
CREATE OR REPLACE TEMP TABLE _standardisation AS
SELECT
    avg(rating) AS mu,
    coalesce(nullif(stddev_pop(rating), 0), 1) AS rating_stddev
FROM _split
WHERE NOT is_test;

CREATE OR REPLACE TEMP MACRO _create_initial_state(side, external_ids, seed, factors) AS TABLE
    SELECT
        external_id,
        CAST(row_number() OVER (ORDER BY external_id) - 1 AS INTEGER) AS id,
        list_transform(
            range(factors + 1),
            LAMBDA k: if(
                k = 0, 0, (hash(hash(seed, side, external_id, k)) / pow(2, 64) - 0.5) * 0.2
            )
        ) AS vector,
        _recsql.vector_scale(vector, 0) AS last_step,
        CAST(0 AS DOUBLE) AS posterior_variance
    FROM query_table(external_ids);

CREATE OR REPLACE TEMP TABLE _user_state AS
WITH external_ids AS (
    SELECT DISTINCT user_id AS external_id FROM _split
)

SELECT * FROM _create_initial_state('user', 'external_ids', $seed, $factors);

CREATE OR REPLACE TEMP TABLE _item_state AS
WITH external_ids AS (
    SELECT DISTINCT item_id AS external_id FROM _split
)

SELECT * FROM _create_initial_state('item', 'external_ids', $seed, $factors);

-- A held-out rating has weight 0: its error is updated, but it does not affect the gradient.
CREATE OR REPLACE TEMP TABLE _errors AS
WITH numbered_ratings AS MATERIALIZED (
    SELECT
        _user_state.id AS user_id,
        _item_state.id AS item_id,
        CAST(NOT _split.is_test AS INTEGER) AS weight,
        (_split.rating - _standardisation.mu) / _standardisation.rating_stddev AS target
    FROM _split
    INNER JOIN _user_state ON _split.user_id = _user_state.external_id
    INNER JOIN _item_state ON _split.item_id = _item_state.external_id
    CROSS JOIN _standardisation
)

SELECT
    numbered_ratings.* EXCLUDE (target),
    numbered_ratings.target - list_dot_product(user_side.vector, item_side.vector) AS error
FROM numbered_ratings
INNER JOIN _user_state AS user_side ON numbered_ratings.user_id = user_side.id
INNER JOIN _item_state AS item_side ON numbered_ratings.item_id = item_side.id
ORDER BY numbered_ratings.user_id, numbered_ratings.item_id;

-- name: measure_error
-- The held-out RMSE, and the noise variance that scales the posterior variances: 0.8 times the
-- held-out mean squared error, smoothed toward 0.6 by 30 ratings.
SELECT
    sqrt(avg(error * error)) AS held_out_rmse,
    0.8 * (coalesce(sum(error * error), 0) + 30 * 0.6) / (count(*) + 30) AS noise_variance
FROM _errors
WHERE weight = 0;

-- name: include_held_out
UPDATE _errors SET weight = 1
WHERE weight = 0;

-- name: cache_other_features
CREATE OR REPLACE TEMP TABLE _other_features AS
SELECT
    id,
    _recsql.vector_features(vector) AS features,
    posterior_variance
FROM _${other_side}_state;

-- name: update_curvatures
-- The slowly changing terms: the Hessian diagonal, and the sum of the other side's posterior
-- variances.
CREATE OR REPLACE TEMP TABLE _${side}_curvatures AS
WITH variance_sums AS (
    SELECT
        interactions.id,
        sum(interactions.amount * _other_features.posterior_variance) AS variance_sum
    FROM _ratings_by_${side} AS interactions
    INNER JOIN _other_features ON interactions.other_id = _other_features.id
    GROUP BY interactions.id
)

SELECT
    id,
    hessian.product AS hessian_diagonal,
    variance_sums.variance_sum
FROM _recsql.hessian_diagonal('_ratings_by_${side}', '_other_features') AS hessian
INNER JOIN variance_sums USING (id);

-- name: update_vectors
-- direction = negative_gradient / curvature + 0.3 * last_step
CREATE OR REPLACE TEMP TABLE _directions AS
WITH amounts AS (
    SELECT
        ${side}_id AS id,
        ${other_side}_id AS other_id,
        weight * error AS amount
    FROM _errors
),

gradient_terms AS MATERIALIZED (
    SELECT
        state.external_id,
        state.id,
        state.vector,
        state.last_step,
        curvatures.hessian_diagonal,
        errors.product,
        _recsql.penalties(learned.penalties, curvatures.variance_sum) AS penalty,
        _recsql.vector_multiply(learned.penalties, priors.prior) AS weighted_prior
    FROM _${side}_state AS state
    INNER JOIN _recsql.sparse_matmul('amounts', '_other_features') AS errors
        ON state.id = errors.id
    INNER JOIN _${side}_curvatures AS curvatures ON state.id = curvatures.id
    INNER JOIN _${side}_priors AS priors ON state.id = priors.id
    CROSS JOIN _${side}_penalties AS learned
),

gradients AS (
    SELECT
        * EXCLUDE (hessian_diagonal, product, weighted_prior),
        _recsql.vector_axpy(hessian_diagonal, 1, penalty) AS curvature,
        list_transform(
            list_zip(product, weighted_prior, penalty, vector), LAMBDA k: k[1] + k[2] - k[3] * k[4]
        ) AS negative_gradient
    FROM gradient_terms
)

SELECT
    * EXCLUDE (last_step),
    list_transform(
        list_zip(negative_gradient, curvature, last_step), LAMBDA k: k[1] / k[2] + 0.3 * k[3]
    ) AS direction
FROM gradients;

CREATE OR REPLACE TEMP TABLE _projections AS
SELECT
    _errors.*,
    list_dot_product(_directions.direction, _other_features.features) AS projection
FROM _errors
INNER JOIN _directions ON _errors.${side}_id = _directions.id
INNER JOIN _other_features ON _errors.${other_side}_id = _other_features.id;

-- `step_size` is `relaxation_factor` times the step that minimises the loss along the direction.
-- Any factor below 2 lowers the loss, so the steps cannot diverge. A coordinate's variance is noise
-- / curvature.
CREATE OR REPLACE TEMP TABLE _${side}_state AS
WITH line_curvatures AS (
    SELECT
        ${side}_id AS id,
        sum(weight * projection * projection) AS line_curvature
    FROM _projections
    GROUP BY ALL
),

step_sizes AS MATERIALIZED (
    SELECT
        * EXCLUDE (negative_gradient, penalty, curvature),
        $relaxation_factor * list_dot_product(negative_gradient, direction) / (
            line_curvature
            + list_dot_product(direction, _recsql.vector_multiply(penalty, direction)) + 1e-30
        ) AS step_size,
        list_transform(curvature, LAMBDA h: $noise_variance / h) AS variances
    FROM _directions
    INNER JOIN line_curvatures USING (id)
)

SELECT
    * EXCLUDE (vector, direction, line_curvature),
    _recsql.vector_scale(direction, step_size) AS last_step,
    _recsql.vector_axpy(step_sizes.vector, step_size, direction) AS vector,
    list_avg(variances[2:]) AS posterior_variance
FROM step_sizes;

CREATE OR REPLACE TEMP TABLE _errors AS
SELECT
    _projections.* EXCLUDE (error, projection),
    _projections.error - state.step_size * _projections.projection AS error
FROM _projections
INNER JOIN _${side}_state AS state ON _projections.${side}_id = state.id;

-- name: store_item_vectors
-- Stores the current item vectors as the learned ones. An item with no training rating gets none.
DELETE FROM _recsql_kept.training;
INSERT INTO _recsql_kept.training BY NAME
SELECT
    *,
    (SELECT count(*) FROM _errors) AS ratings
FROM _standardisation
CROSS JOIN _user_penalties;

DELETE FROM _recsql_kept.item_vectors;
INSERT INTO _recsql_kept.item_vectors BY NAME
SELECT
    _item_state.external_id AS item_id,
    _item_state.vector,
    _item_state.posterior_variance,
    _item_implicit_factors.features AS implicit_factors
FROM _item_state
INNER JOIN _item_implicit_factors USING (id)
INNER JOIN _item_counts USING (id)
WHERE _item_counts.ratings > 0;
