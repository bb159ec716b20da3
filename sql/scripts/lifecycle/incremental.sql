-- Queries that decide how edits to `ratings` and `items` are applied to the models.

-- name: matches_checksum
-- Whether `ratings` still has the checksum of the last refresh. Far faster than comparing rows.
SELECT
    coalesce(sum(_recsql.fingerprint(user_id, item_id, rating)), 0)
    = (SELECT fingerprint FROM _recsql.build) AS matches_checksum
FROM main.ratings;

-- name: summarize_edits
-- The aggregates of `_edits` that decide between an incremental update and a rebuild. The edited
-- ids are returned as lists, for later queries to bind as parameters, because a filter on constants
-- takes half as long to plan as a join.
SELECT
    count(*) AS edit_count,
    list_distinct(list(user_id)) AS users,
    list_distinct(list(item_id)) AS items,
    bool_or(
        row_count > 1 OR rating NOT BETWEEN list_min($scale) AND list_max($scale)
    ) AS has_invalid_rows,
    bool_or(rating IS NULL) AS has_deletes,
    coalesce(max(abs(old_rating)), 0) AS max_old_magnitude,
    max(_recsql.classify_id(raw_user_id)) AS user_id_type,
    max(_recsql.classify_id(raw_item_id)) AS item_id_type,
    sum(
        _recsql.fingerprint(raw_user_id, raw_item_id, rating)
        - _recsql.fingerprint(raw_user_id, raw_item_id, old_rating)
    ) AS fingerprint
FROM _edits;

-- name: check_item_ids
-- Whether the current item id type can represent every id in `items`.
SELECT count(*) = 0 AS can_store_item_ids
FROM main.items
CROSS JOIN _recsql.build
WHERE _recsql.classify_id(items.item_id) > build.item_id_type;

-- name: relist_items
-- A delisted item that is in `items` again can be recommended again.
DELETE FROM _recsql_kept.delisted_items
WHERE item_id IN (SELECT CAST(items.item_id AS VARCHAR) FROM main.items);
