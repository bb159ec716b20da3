-- r - mean, or exactly 0 within rounding error of the mean, as for the 0.2 among 0.1, 0.2 and 0.3.
-- The parameters are not named after columns, which would shadow them.
CREATE OR REPLACE MACRO _recsql.centre_rating(rating_value, mean_value, max_rounding_error) AS
(rating_value - mean_value) * CAST(abs(rating_value - mean_value) > max_rounding_error AS INTEGER);
