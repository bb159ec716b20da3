-- s(r) = (r - low) / (high - low): a rating on a scale from 0 to 1. It is 1 if low = high.
CREATE OR REPLACE MACRO _recsql.normalize_rating(rating_value, scale_min, scale_max) AS CASE
    WHEN scale_max > scale_min THEN (rating_value - scale_min) / (scale_max - scale_min)
    ELSE 1
END;
