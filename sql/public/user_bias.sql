-- b_x, from bias.sql.
CREATE OR REPLACE VIEW user_bias AS
SELECT
    id AS user_id,
    bias,
    ratings
FROM _recsql.biases('_recsql.user_totals');

COMMENT ON VIEW user_bias IS 'How far above mu a user rates, damped toward 0.';
