-- b_i, from bias.sql.
CREATE OR REPLACE VIEW item_bias AS
SELECT
    id AS item_id,
    bias,
    ratings
FROM _recsql.biases('_recsql.item_totals');

COMMENT ON VIEW item_bias IS 'How far above mu an item is rated, damped toward 0.';
