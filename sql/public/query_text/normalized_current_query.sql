-- The text of the running query, normalised by normalize_sql.sql.
CREATE OR REPLACE MACRO _recsql.normalized_current_query() AS CASE
    -- A client may bind a view while no query runs. The id is then 2^64 - 1, and current_query()
    -- would raise an internal error.
    WHEN current_query_id() < pow(2, 63)
        THEN _recsql.normalize_sql(current_query())
END;
