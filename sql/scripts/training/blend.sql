-- Fits the weights of `blend`.

-- name: copy_user_vectors
-- The user vectors from training fit the blend as well as folded-in ones, and cost nothing more.
INSERT INTO _recsql.user_vectors
SELECT
    user_totals.id,
    user_totals.ratings,
    _user_state.vector
FROM _user_state
INNER JOIN _recsql.user_totals ON _recsql.user_key(_user_state.external_id) = user_totals.id;

-- name: sample_ratings
-- About `sample_size` held-out ratings for the blend. Whole items are sampled, since each item
-- costs kNN a row of similarities.
CREATE OR REPLACE TEMP TABLE _blend_sample AS
SELECT
    _recsql.user_key(user_id) AS user_id,
    _recsql.item_key(item_id) AS item_id,
    rating
FROM _test
QUALIFY rank() OVER (ORDER BY hash(hash($seed, _test.item_id))) <= $sample_size;

CREATE OR REPLACE TEMP TABLE _shifts (
    user_id ${user_type},
    item_id ${item_type},
    part VARCHAR,
    baseline DOUBLE,
    shift DOUBLE
);

-- name: add_shifts
-- The shift of each component method for one batch of pairs.
INSERT INTO _shifts
SELECT
    user_id,
    item_id,
    source_id AS part,
    prediction_offset AS baseline,
    shift
FROM _recsql.blend('_batch', $user_history, $plan);

-- name: fit_weights
-- The weights that minimise sum((rating - blend)^2) over the held-out sample, regularised toward a
-- prior so that a few ratings cannot make them extreme. The vectors are padded to the length of
-- mf's, which solve_ridge.sql requires.
DELETE FROM _recsql_kept.blend_weights;

INSERT INTO _recsql_kept.blend_weights
WITH default_weights (part, coordinate, default_weight) AS (
    VALUES ('mf', 1, 0.8), ('item-knn-baseline', 2, 0.2), ('content', 3, 0.0)
),

priors AS (
    SELECT
        *,
        default_weight / sum(default_weight) OVER () AS prior
    FROM default_weights
    WHERE list_contains($parts, part)
),

samples AS MATERIALIZED (
    SELECT
        0 AS id,
        row_number() OVER () AS other_id,
        (min(rating - baseline) - sum(prior * shift)) / min(rating_stddev) AS amount,
        map(list(coordinate), list(shift / rating_stddev)) AS shifts
    FROM _shifts
    INNER JOIN _blend_sample USING (user_id, item_id)
    INNER JOIN priors USING (part)
    CROSS JOIN _standardisation
    GROUP BY user_id, item_id
),

sample_features AS (
    SELECT
        other_id AS id,
        list_transform(range($factors + 1), LAMBDA k: coalesce(shifts[CAST(k + 1 AS INTEGER)], 0))
            AS features
    FROM samples
),

-- The penalty grows with the mean squared error, so smaller errors override the prior sooner.
regulariser AS (
    SELECT
        0 AS id,
        list_resize(CAST([] AS DOUBLE[]), $factors + 1, 15 * avg(amount * amount) + 0.01)
            AS penalty,
        list_resize(CAST([] AS DOUBLE[]), $factors + 1, 0) AS weighted_prior
    FROM samples
)

SELECT
    priors.part,
    priors.prior + coalesce(fitted.vector[priors.coordinate], 0) AS weight
FROM priors
LEFT JOIN _recsql.solve_ridge('samples', 'sample_features', 'regulariser') AS fitted ON TRUE;
