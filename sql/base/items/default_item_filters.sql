-- The item filters of every list: delisted items are hidden. A filter row hides an item, or gives
-- it a group_key; a list has at most max_per_group items with the same group_key.
CREATE OR REPLACE VIEW _recsql.default_item_filters AS
SELECT
    _recsql.item_key(item_id) AS id,
    TRUE AS is_hidden,
    CAST(NULL AS VARCHAR) AS group_key
FROM _recsql_kept.delisted_items;
