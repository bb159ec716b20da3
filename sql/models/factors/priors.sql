-- prior(x) = sum(implicit_factors(i)) / sqrt(n), over the n items i that x rated: the choice of
-- items is itself informative. `rating_counts` has n. During training, an item likewise has a prior
-- from its raters.
CREATE OR REPLACE MACRO _recsql.priors(indicators, implicit_vectors, rating_counts) AS TABLE
    SELECT
        summed.id,
        _recsql.vector_scale(summed.product, 1 / sqrt(greatest(counts.ratings, 1))) AS prior
    FROM _recsql.sparse_matmul(indicators, implicit_vectors) AS summed
    INNER JOIN query_table(rating_counts) AS counts ON summed.id = counts.id;
