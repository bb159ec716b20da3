-- The ids and titles in `items`, or in the copy from the last refresh while a temporary relation
-- shadows `items`. This is a macro because, up to DuckDB 1.4.3, a view in this schema would resolve
-- `items` to any relation of that name in the caller's scope.
CREATE OR REPLACE MACRO _recsql.catalogue() AS TABLE
    WITH shadowing_tables AS MATERIALIZED (
        SELECT * FROM _recsql.shadowing_relations('items')
    ),

    -- BY NAME, because the shadowing relation may have neither column.
    visible_items AS (
        SELECT * FROM main.items
        WHERE NOT EXISTS (SELECT * FROM shadowing_tables)
        UNION ALL BY NAME
        SELECT * FROM _recsql.refreshed_catalogue
        WHERE EXISTS (SELECT * FROM shadowing_tables)
    )

    SELECT
        CAST(item_id AS VARCHAR) AS item_id,
        CAST(title AS VARCHAR) AS title
    FROM visible_items;
