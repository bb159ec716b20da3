-- The learned item vectors, with typed ids.
CREATE OR REPLACE TABLE _recsql.item_vectors AS
SELECT
    _recsql.item_key(item_id) AS id,
    vector[1] AS bias,
    _recsql.vector_features(vector) AS features,
    implicit_factors,
    posterior_variance
FROM _recsql_kept.item_vectors
WHERE _recsql.item_key(item_id) IS NOT NULL;
