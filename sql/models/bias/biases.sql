-- bias.sql for each user or item in `totals`.
CREATE OR REPLACE MACRO _recsql.biases(totals) AS TABLE
    SELECT
        sums.id,
        _recsql.bias(sums.total, sums.ratings, parameters.mu, parameters.damping) AS bias,
        sums.ratings
    FROM query_table(totals) AS sums
    CROSS JOIN _recsql.parameters;
