-- The user factors of mf, in the units of the ratings:
-- prediction = mu + both biases + list_dot_product of the two factors.
CREATE OR REPLACE VIEW user_factors AS
SELECT
    user_vectors.id AS user_id,
    user_vectors.vector[1] * training.rating_stddev AS bias,
    list_transform(user_vectors.vector[2:], LAMBDA factor: factor * sqrt(training.rating_stddev))
        AS factors
FROM _recsql.user_vectors
CROSS JOIN _recsql_kept.training;

COMMENT ON VIEW user_factors IS 'Each user''s mf bias and vector. Empty before recsql train.';
