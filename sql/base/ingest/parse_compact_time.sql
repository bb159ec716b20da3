-- Parses `digits` as YYYYMMDDHHMMSS. NULL if that is not a valid date and time.
CREATE OR REPLACE MACRO _recsql.parse_compact_time(digits) AS CASE
    -- DuckDB accepts 24:00:00 and Spark does not, so it is rejected for both.
    WHEN substring(digits, 9, 2) < '24'
        THEN TRY_CAST(
            substring(digits, 1, 4) || '-' || substring(digits, 5, 2) || '-'
            || substring(digits, 7, 2) || ' ' || substring(digits, 9, 2) || ':'
            || substring(digits, 11, 2) || ':' || substring(digits, 13, 2) AS TIMESTAMP
        )
END;
