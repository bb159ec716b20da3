-- prediction(x,j) for every known user and item, by the configured method.
CREATE OR REPLACE VIEW predictions AS
WITH cost_check AS MATERIALIZED (
    SELECT _recsql.assert_cost_within_limit(
        'predictions',
        list_contains(${expensive_methods}, '${method}'),
        'for a table of pairs USE this file and select FROM predict_pairs(''your_table'')'
    ) AS is_allowed
),

-- These CTEs depend on cost_check, so that no work starts before it. They are not materialised, so
-- that a filter on either id is pushed down into every reference to them.
cost_checked_ratings AS NOT MATERIALIZED (
    SELECT * FROM _recsql.interactions
    WHERE (SELECT cost_check.is_allowed FROM cost_check)
),

cost_checked_pairs AS NOT MATERIALIZED (
    SELECT
        user_totals.id AS user_id,
        known_items.id AS item_id
    FROM _recsql.user_totals
    CROSS JOIN _recsql.known_items() AS known_items
    WHERE (SELECT cost_check.is_allowed FROM cost_check)
),

all_predictions AS (
    SELECT * FROM _recsql.pair_predictions(
        '${method}',
        CASE _recsql.view_plan() WHEN 'by_item' THEN 'plain' ELSE _recsql.form_for_many_items() END,
        'cost_checked_pairs',
        'cost_checked_ratings',
        _recsql.view_plan()
    )
)

SELECT
    user_id,
    item_id,
    prediction,
    method,
    support
FROM _recsql.select_preview_form(
    -- Staged evaluation is several times slower if every row is read.
    _recsql.is_preview('predictions') AND NOT _recsql.reads_every_row(),
    'all_predictions', '_recsql.predictions_for_users', '_recsql.user_totals'
);

COMMENT ON VIEW predictions IS
'Every known user and item. Filter it by user_id or item_id; to score a table use predict_pairs.';
