-- Between each vector in `left_vectors` and each in `right_vectors` that shares a coordinate:
--     jaccard = common ratings / ratings of either
--     cosine  = dot product / the norms of the two whole vectors
--     pearson = the cosine over the common ratings only, each side centred on its overall mean
-- The vectors are users or items. A zero denominator gives NULL. Any further column of
-- `right_vectors` is passed through.
CREATE OR REPLACE MACRO _recsql.similarity(
    left_vectors, left_totals, right_vectors, right_totals
) AS TABLE
    WITH left_entries AS (
        SELECT
            entries.*,
            _recsql.centre_rating(entries.rating, sums.mean, sums.tolerance) AS centred
        FROM query_table(left_vectors) AS entries
        INNER JOIN query_table(left_totals) AS sums ON entries.id = sums.id
    ),

    right_entries AS (
        SELECT
            entries.*,
            _recsql.centre_rating(entries.rating, sums.mean, sums.tolerance) AS centred
        FROM query_table(right_vectors) AS entries
        INNER JOIN query_table(right_totals) AS sums ON entries.id = sums.id
    ),

    moments AS (
        SELECT
            left_entries.id,
            right_entries.id AS other_id,
            right_entries.* EXCLUDE (id, coordinate, rating, centred),
            count(*) AS common,
            sum(left_entries.rating * right_entries.rating) AS dot,
            sum(left_entries.centred * right_entries.centred) AS covariation,
            sum(left_entries.centred * left_entries.centred) AS variation,
            sum(right_entries.centred * right_entries.centred) AS other_variation
        FROM left_entries
        INNER JOIN right_entries
            ON _recsql.hot_key(left_entries.coordinate) = right_entries.coordinate
        GROUP BY ALL
    )

    SELECT
        moments.* EXCLUDE (dot, covariation, variation, other_variation),
        moments.common / (left_sums.ratings + right_sums.ratings - moments.common) AS jaccard,
        moments.dot / nullif(left_sums.norm * right_sums.norm, 0) AS cosine,
        moments.covariation
        / nullif(sqrt(moments.variation * moments.other_variation), 0) AS pearson
    FROM moments
    INNER JOIN query_table(left_totals) AS left_sums ON moments.id = left_sums.id
    INNER JOIN query_table(right_totals) AS right_sums ON moments.other_id = right_sums.id
    WHERE moments.id <> moments.other_id;
