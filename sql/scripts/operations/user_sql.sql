-- Supports running SQL that the user supplies.

-- name: list_shadowing_relations
-- The connection's temporary tables and views that shadow one of the file's tables.
SELECT
    CASE table_type WHEN 'VIEW' THEN 'VIEW' ELSE 'TABLE' END AS relation_type,
    table_name
FROM information_schema.tables
WHERE
    table_catalog = 'temp'
    AND lower(table_name) IN ('ratings', 'events', 'items', 'recommendations');
