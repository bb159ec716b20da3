-- Checks that follow a load.

-- name: count_matched_items
-- Counts the catalogue's ids that have ratings, with an unmatched id from each side.
SELECT
    count(*) FILTER (WHERE items.item_id IS NOT NULL AND item_totals.id IS NOT NULL)
        AS matched_count,
    count(items.item_id) AS catalogue_count,
    count(item_totals.id) AS rated_count,
    min(items.item_id) FILTER (WHERE item_totals.id IS NULL) AS catalogue_example,
    CAST(min(item_totals.id) FILTER (WHERE items.item_id IS NULL) AS VARCHAR) AS rated_example
FROM main.items
FULL JOIN _recsql.item_totals ON items.item_id = CAST(item_totals.id AS VARCHAR);
