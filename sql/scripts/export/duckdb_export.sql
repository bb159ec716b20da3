-- Records an export's contents, so that a later export can detect changes before replacing it.

-- name: list_user_definitions
-- The user-defined objects other than tables, each with a checksum.
-- noqa: disable=AL03,LT09
WITH definitions (object_type, database_name, schema_name, name, body) AS (
    SELECT 'view', database_name, schema_name, view_name, sql FROM duckdb_views()
    UNION ALL
    SELECT
        'macro', database_name, schema_name, function_name,
        CAST((parameters, macro_definition) AS VARCHAR)
    FROM duckdb_functions()
    WHERE NOT internal
    UNION ALL
    SELECT 'index', database_name, schema_name, index_name, sql FROM duckdb_indexes()
    UNION ALL
    SELECT 'sequence', database_name, schema_name, sequence_name, sql FROM duckdb_sequences()
    UNION ALL
    SELECT 'type', database_name, schema_name, type_name, CAST(labels AS VARCHAR)
    FROM duckdb_types()
    WHERE NOT internal
)

SELECT
    md5_number_lower(concat_ws(' ', object_type, schema_name, name, body)) AS checksum,
    concat(object_type, ' ', nullif(schema_name, 'main') || '.', name) AS name
FROM definitions
WHERE
    database_name = current_database()
    AND NOT starts_with(schema_name, '_recsql')
    AND NOT (schema_name = 'main' AND list_contains($public_names, name));

-- name: mark_exported
-- Marks this file as an export.
DELETE FROM _recsql_kept.exported;

INSERT INTO _recsql_kept.exported VALUES ($checksum, $definitions);
