-- An id of any type as trimmed text. A column with NULLs is often floating point or decimal, so
-- 196.0 is the id 196. A float that is too large to hold every integer keeps its exponent, for
-- which ingest/find_id_problem.sql rejects it as an id.
CREATE OR REPLACE MACRO _recsql.format_id(id) AS CASE
    WHEN typeof(id) = 'VARCHAR' AND id IS NOT NULL
        THEN _recsql.trim_whitespace(CAST(id AS VARCHAR))
    WHEN typeof(id) NOT IN ('DOUBLE', 'FLOAT') AND NOT starts_with(typeof(id), 'DECIMAL')
        THEN CAST(id AS VARCHAR)
    WHEN
        abs(TRY_CAST(id AS DOUBLE))
        >= CASE typeof(id) WHEN 'DOUBLE' THEN pow(2, 53) WHEN 'FLOAT' THEN pow(2, 24) END
        THEN printf('%.16e', TRY_CAST(id AS DOUBLE))
    ELSE regexp_replace(CAST(id AS VARCHAR), '\.0+$', '')
END;
