-- Learns the priors and penalties of one side's vectors. For the users, the items' implicit factors
-- of models/factors/priors.sql minimise
--     sum(confidence(x) * |vector(x) - prior(x)|^2) + sum(|implicit_factors(i)|^2)
-- where confidence(x) = min(n_x, 15) / 15. For the items it is the same, with the sides swapped.

-- name: initialise_priors
CREATE OR REPLACE TEMP TABLE _${other_side}_implicit_factors AS
SELECT
    id,
    last_step AS features,
    last_step AS direction,
    CAST(1 AS DOUBLE) AS gradient_norm
FROM _${other_side}_state;

CREATE OR REPLACE TEMP TABLE _${side}_penalties AS
SELECT list_resize([CAST(4 AS DOUBLE)], $factors + 1, 10) AS penalties;

-- name: count_ratings
-- Builds the tables that depend on the held-out split.
CREATE OR REPLACE TEMP TABLE _ratings_by_${side} AS
SELECT
    ${side}_id AS id,
    ${other_side}_id AS other_id,
    CAST(weight AS DOUBLE) AS amount
FROM _errors;

CREATE OR REPLACE TEMP TABLE _${side}_counts AS
SELECT
    id,
    sum(amount) AS ratings,
    least(ratings, 15) / 15 AS confidence,
    confidence / sqrt(greatest(ratings, 1)) AS residual_weight
FROM _ratings_by_${side}
GROUP BY id;

CREATE OR REPLACE TEMP TABLE _${other_side}_implicit_curvatures AS
SELECT
    interactions.other_id AS id,
    1 + sum(interactions.amount * counts.confidence / greatest(counts.ratings, 1)) AS curvature
FROM _ratings_by_${side} AS interactions
INNER JOIN _${side}_counts AS counts ON interactions.id = counts.id
GROUP BY interactions.other_id;

CREATE OR REPLACE TEMP TABLE _${side}_priors AS
SELECT * FROM _recsql.priors(
    '_ratings_by_${side}', '_${other_side}_implicit_factors', '_${side}_counts'
);

-- name: update_priors
-- One conjugate gradient step on the loss above, with an exact line search.
CREATE OR REPLACE TEMP TABLE _implicit_directions AS
WITH weighted_residuals AS MATERIALIZED (
    SELECT
        id,
        list_transform(list_zip (vector, prior), LAMBDA k: residual_weight * (k[1] - k[2]))
            AS features
    FROM _${side}_state
    INNER JOIN _${side}_priors USING (id)
    INNER JOIN _${side}_counts USING (id)
),

gradients AS MATERIALIZED (
    SELECT
        factors.*,
        curvatures.curvature,
        _recsql.vector_axpy(matmul.product, -1, factors.features) AS negative_gradient
    FROM _${other_side}_implicit_factors AS factors
    INNER JOIN _recsql.sparse_matmul('_ratings_by_${other_side}', 'weighted_residuals') AS matmul
        ON factors.id = matmul.id
    INNER JOIN _${other_side}_implicit_curvatures AS curvatures ON factors.id = curvatures.id
),

norms AS (
    SELECT
        sum(list_dot_product(negative_gradient, negative_gradient) / curvature) + 1e-30
            AS new_gradient_norm,
        least(new_gradient_norm / min(gradient_norm), 1) AS momentum
    FROM gradients
)

SELECT
    id,
    gradients.features AS implicit_factors,
    negative_gradient,
    list_transform(
        list_zip(negative_gradient, direction), LAMBDA k: k[1] / curvature + momentum * k[2]
    ) AS features,
    new_gradient_norm AS gradient_norm
FROM gradients
CROSS JOIN norms;

CREATE OR REPLACE TEMP TABLE _prior_directions AS
SELECT
    id,
    prior AS prior_direction,
    confidence
FROM _recsql.priors('_ratings_by_${side}', '_implicit_directions', '_${side}_counts')
INNER JOIN _${side}_counts USING (id);

CREATE OR REPLACE TEMP TABLE _implicit_step_size AS
SELECT
    sum(list_dot_product(negative_gradient, features)) / (
        sum(list_dot_product(features, features)) + 1e-30
        + (
            SELECT sum(confidence * list_dot_product(prior_direction, prior_direction))
            FROM _prior_directions
        )
    ) AS step_size
FROM _implicit_directions;

CREATE OR REPLACE TEMP TABLE _${other_side}_implicit_factors AS
SELECT
    id,
    _recsql.vector_axpy(implicit_factors, step_size, _implicit_directions.features) AS features,
    _implicit_directions.features AS direction,
    gradient_norm
FROM _implicit_directions
CROSS JOIN _implicit_step_size;

CREATE OR REPLACE TEMP TABLE _${side}_priors AS
SELECT
    id,
    _recsql.vector_axpy(previous.prior, step_size, prior_direction) AS prior
FROM _${side}_priors AS previous
INNER JOIN _prior_directions USING (id)
CROSS JOIN _implicit_step_size;

-- name: update_penalties
-- penalty(k) = noise / the mean of (coordinate k - its prior)^2 + its variance: variational Bayes.
CREATE OR REPLACE TEMP TABLE _${side}_penalties AS
WITH coordinates AS (
    SELECT
        generate_subscripts(vector, 1) AS k,
        unnest(vector) - unnest(prior) AS residual,
        unnest(variances) AS variance
    FROM _${side}_state
    INNER JOIN _${side}_priors USING (id)
    INNER JOIN _${side}_counts USING (id)
    WHERE ratings > 0
),

coordinate_penalties AS (
    SELECT
        k,
        $noise_variance / avg(residual * residual + variance) AS penalty
    FROM coordinates
    GROUP BY k
)

SELECT list(penalty ORDER BY k) AS penalties FROM coordinate_penalties;
