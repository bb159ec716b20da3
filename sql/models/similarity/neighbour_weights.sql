-- weight = similarity * common / (common + shrinkage), where that is positive to 12 decimals.
CREATE OR REPLACE MACRO _recsql.neighbour_weights(similarities, similarity_name) AS TABLE
    WITH with_shrinkage AS (
        SELECT
            measures.*,
            CASE similarity_name
                WHEN 'pearson' THEN measures.pearson
                WHEN 'cosine' THEN measures.cosine
                WHEN 'jaccard' THEN measures.jaccard
            END AS similarity,
            measures.common / (measures.common + parameters.shrinkage) AS confidence
        FROM query_table(similarities) AS measures
        CROSS JOIN _recsql.parameters
    )

    SELECT
        *,
        similarity * confidence AS weight,
        _recsql.rounded_similarity(similarity * confidence) AS rounded_similarity
    FROM with_shrinkage
    WHERE _recsql.rounded_similarity(similarity * confidence) > 0;
