-- mu = the mean of all ratings.
CREATE OR REPLACE VIEW global_mean AS
SELECT mu FROM _recsql.parameters;

COMMENT ON VIEW global_mean IS 'mu, the mean of all ratings.';
