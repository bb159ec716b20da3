-- The item filters for the options `where`, `exclude` and `max_per`.

-- name: unsafe_functions
-- The functions in `names` that could write, or read beyond the current row: those with side
-- effects, those that read session state, and all user-defined macros.
SELECT DISTINCT function_name AS name
FROM duckdb_functions()
WHERE
    list_contains($names, lower(function_name))
    AND (
        NOT internal
        OR has_side_effects
        OR function_name IN ('current_setting', 'getenv', 'getvariable')
    );

-- name: create_item_filters
-- An item is hidden if it is in `excluded`, fails `condition` or is delisted. Its group_key is its
-- value in the `max_per` column, or the first element if that value is a list.
CREATE OR REPLACE TEMP TABLE _item_filters AS
WITH item_attributes AS (
    SELECT
        coalesce(item_id, CAST(known_items.id AS VARCHAR)) AS item_id,
        items.* EXCLUDE (item_id)
    FROM _recsql.known_items() AS known_items
    LEFT JOIN main.items ON CAST(known_items.id AS VARCHAR) = items.item_id
)

SELECT
    _recsql.item_key(item_id) AS id,
    bool_or((${condition}) IS NOT TRUE OR list_contains(CAST($excluded AS VARCHAR[]), item_id))
    OR item_id IN (SELECT delisted_items.item_id FROM _recsql_kept.delisted_items) AS is_hidden,
    min(CAST(${group_key} AS VARCHAR)) AS group_key
FROM item_attributes
GROUP BY item_id;
