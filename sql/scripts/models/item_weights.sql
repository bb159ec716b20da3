-- Stores the item weights, and finds the items whose weights are stale.

-- name: count_changes
-- The number of changes since the last full fit, and whether it exceeds a tenth of the data.
WITH since_fit AS (
    SELECT
        build.edits - last_fit.edit_count AS edit_count,
        abs((SELECT count(*) FROM main.events) - last_fit.event_count) AS event_count,
        last_fit.event_count AS fitted_event_count
    FROM _recsql.build
    CROSS JOIN _recsql.last_fit
)

SELECT
    greatest(since_fit.edit_count + $pending_edits, since_fit.event_count) AS change_count,
    since_fit.edit_count > 0.1 * parameters.ratings
    OR since_fit.event_count > 0.1 * since_fit.fitted_event_count AS needs_full_fit
FROM since_fit
CROSS JOIN _recsql.parameters;

-- name: find_stale_items
-- The items to refit: all if `is_full`, else those that were never fitted, whose rating count has
-- changed by a fifth, or whose mean has changed by a fifth of the scale.
CREATE OR REPLACE TEMP TABLE _new_fit AS
SELECT
    edits AS edit_count,
    (SELECT count(*) FROM main.events) AS event_count
FROM _recsql.build;

CREATE OR REPLACE TEMP TABLE _stale_items AS
SELECT
    item_totals.id,
    item_totals.ratings,
    item_totals.mean
FROM _recsql.item_totals
LEFT JOIN _recsql.fitted_items AS fitted ON item_totals.id = fitted.id
CROSS JOIN _recsql.parameters
WHERE
    $is_full
    OR fitted.id IS NULL
    OR abs(item_totals.ratings - fitted.ratings) > 0.2 * fitted.ratings
    OR abs(item_totals.mean - fitted.mean) > 0.2 * (parameters.high - parameters.low);

-- name: store_weights
-- Sorted by source item, the order in which a list reads them. Skips items that were deleted during
-- the fit.
DELETE FROM _recsql.${weights}
WHERE other_item_id IN (SELECT _stale_items.id FROM _stale_items);

INSERT INTO _recsql.${weights}
SELECT * FROM _new_${weights}
WHERE
    item_id IN (SELECT item_totals.id FROM _recsql.item_totals)
    AND other_item_id IN (SELECT item_totals.id FROM _recsql.item_totals)
ORDER BY item_id, other_item_id;

DROP TABLE _new_${weights};

-- name: mark_fitted
DELETE FROM _recsql.fitted_items
WHERE id IN (SELECT _stale_items.id FROM _stale_items);

INSERT INTO _recsql.fitted_items
SELECT * FROM _stale_items
WHERE id IN (SELECT item_totals.id FROM _recsql.item_totals);

UPDATE _recsql.last_fit SET edit_count = _new_fit.edit_count, event_count = _new_fit.event_count
FROM _new_fit
WHERE $is_full;

-- name: clear_weights
DELETE FROM _recsql.item_weights;
DELETE FROM _recsql.basket_weights;
DELETE FROM _recsql.fitted_items;

-- name: delete_items
-- Deletes the weights of `deleted_items`, which no longer have a rating.
DELETE FROM _recsql.item_weights
WHERE item_id IN $deleted_items OR other_item_id IN $deleted_items;

DELETE FROM _recsql.basket_weights
WHERE item_id IN $deleted_items OR other_item_id IN $deleted_items;

DELETE FROM _recsql.fitted_items
WHERE id IN $deleted_items;

-- name: check_weights
-- Weights may be stale, so they are not recomputed. They must be finite and refer to known items.
WITH weights AS (
    SELECT * FROM _recsql.item_weights
    UNION ALL
    SELECT * FROM _recsql.basket_weights
)

SELECT
    count(*) AS differences,
    min(concat_ws(', ', item_id, other_item_id)) AS example
FROM weights
WHERE
    isfinite(weight) IS NOT TRUE
    OR item_id NOT IN (SELECT item_totals.id FROM _recsql.item_totals)
    OR other_item_id NOT IN (SELECT fitted_items.id FROM _recsql.fitted_items);
