-- Whether the running query reads `target_view` with no constant filter on an id, either directly
-- or through user-defined views. An id is recognised by its column name, its aliases, and the
-- columns that it is joined to.
CREATE OR REPLACE MACRO _recsql.is_unfiltered(target_view) AS (
    WITH RECURSIVE user_views AS (
        SELECT
            '\b' || regexp_escape(lower(view_name)) || '\b' AS name_pattern,
            _recsql.normalize_sql(regexp_replace(sql, '^CREATE (TEMP )?VIEW \S+', 'view')) AS body
        FROM duckdb_views()
        WHERE NOT internal AND NOT contains(sql, '_recsql.')
    ),

    referenced_sql AS (
        SELECT _recsql.normalized_current_query() AS body
        UNION
        SELECT user_views.body FROM user_views
        INNER JOIN referenced_sql ON regexp_matches(referenced_sql.body, user_views.name_pattern)
    ),

    concatenated_sql AS (
        SELECT string_agg(body, ' ; ') AS statement FROM referenced_sql
    )

    SELECT
        regexp_matches(statement, '\b' || target_view || '\b')
        AND NOT _recsql.has_constant_filter(statement, array_to_string(
            ['user_id', 'item_id']
            || regexp_extract_all(
                statement, '(?:user|item)_id(?:\s+as\s|\s*=|\s)\s*(?:\w+\.)*([a-z_]\w*)', 1
            )
            || regexp_extract_all(statement, '([a-z_]\w*)\s*=\s*(?:\w+\.)*(?:user|item)_id', 1)
            -- Any name in a list of columns, as in VIEW v (a, b).
            || regexp_extract_all(concat(array_to_string(
                regexp_extract_all(statement, '\w\s*\(([a-z_]\w*(?:\s*,\s*\w+)+)\)', 1), ' '
            )), '[a-z_]\w*'),
            '|'
        ))
    FROM concatenated_sql
);
