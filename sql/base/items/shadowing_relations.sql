-- Has a row if the caller has a temporary table or view named `relation_name`. In DuckDB that
-- relation shadows the file's table, even inside a view.
CREATE OR REPLACE MACRO _recsql.shadowing_relations(relation_name) AS TABLE
    SELECT table_name FROM duckdb_tables()
    WHERE temporary AND lower(table_name) = relation_name
    UNION ALL
    SELECT view_name FROM duckdb_views()
    WHERE temporary AND lower(view_name) = relation_name;
