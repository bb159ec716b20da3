-- The item factors of mf: see user_factors.sql. The bias absorbs any drift of mu since training.
CREATE OR REPLACE VIEW item_factors AS
SELECT
    item_vectors.id AS item_id,
    item_vectors.bias * training.rating_stddev + training.mu - parameters.mu AS bias,
    list_transform(item_vectors.features[2:], LAMBDA factor: factor * sqrt(training.rating_stddev))
        AS factors
FROM _recsql.item_vectors
CROSS JOIN _recsql_kept.training
CROSS JOIN _recsql.parameters;

COMMENT ON VIEW item_factors IS 'Each item''s mf bias and vector. Empty before recsql train.';
