-- The problem with a rating or a quantity, or NULL. `rating_value` is its text as a number, and
-- `has_decimal_comma` says whether its source has such a comma.
CREATE OR REPLACE MACRO _recsql.find_rating_problem(
    rating_text, rating_value, has_decimal_comma, scale_low, scale_high
) AS CASE
    WHEN rating_text IS NULL THEN NULL
    WHEN (abs(rating_value) <= 1e15) IS NOT TRUE
        THEN CASE
            WHEN _recsql.is_blank(rating_text) THEN 'empty'
            WHEN abs(rating_value) < CAST('infinity' AS DOUBLE) THEN 'huge'
            ELSE 'rating'
        END
    WHEN rating_value < scale_low OR rating_value > scale_high THEN 'scale'
    WHEN NOT has_decimal_comma THEN CASE WHEN contains(rating_text, ',') THEN 'thousands' END
    WHEN regexp_matches(rating_text, '^\D?[1-9]\d{0,2}\.\d{3}$') THEN 'thousands'
END;
