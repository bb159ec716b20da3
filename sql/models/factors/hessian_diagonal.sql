-- The diagonal of the Hessian of half the squared error: sparse_matmul.sql of the squared features.
CREATE OR REPLACE MACRO _recsql.hessian_diagonal(indicators, feature_vectors) AS TABLE
    WITH squared_features AS MATERIALIZED (
        SELECT
            id,
            _recsql.vector_multiply(other.features, other.features) AS features
        FROM query_table(feature_vectors) AS other
    )

    SELECT * FROM _recsql.sparse_matmul(indicators, 'squared_features');
