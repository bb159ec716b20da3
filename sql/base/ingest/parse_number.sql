-- Text as a number, or NULL. It may have a decimal comma or a Unicode minus sign.
CREATE OR REPLACE MACRO _recsql.parse_number(number_text) AS CASE
    -- DuckDB's cast would read 0_3 as 3.
    WHEN NOT contains(number_text, '_')
        THEN coalesce(
            TRY_CAST(number_text AS DOUBLE),
            TRY_CAST(replace(replace(number_text, ',', '.'), chr(8722), '-') AS DOUBLE)
        )
END;
