-- Converts `number` to a UTC timestamp, or NULL. `conventions` is its source's result of
-- infer_time_conventions.sql.
CREATE OR REPLACE MACRO _recsql.parse_numeric_time(number, conventions) AS CASE
    WHEN struct_extract(conventions, 'serial_days')
        THEN make_timestamp(CAST(floor((number - 25569) * 86400 + 0.5) AS BIGINT) * 1000000)
    -- Fast path for the most common case, Unix seconds from 1973 to 2030.
    WHEN number >= 1e8 AND number < 19e8
        THEN make_timestamp(CAST(floor(number * 1e6 + 0.5) AS BIGINT))
    WHEN
        _recsql.begins_with_year(number, 1e10)
        OR (_recsql.begins_with_year(number, 1e8) AND struct_extract(conventions, 'minutes'))
        OR (_recsql.begins_with_year(number, 1e6) AND struct_extract(conventions, 'hours'))
        OR (_recsql.begins_with_year(number, 1e4) AND struct_extract(conventions, 'days'))
        THEN CASE
            WHEN number = floor(number)
                THEN _recsql.parse_compact_time(CAST(CAST(number AS BIGINT) AS VARCHAR) || '000000')
        END
    WHEN struct_extract(conventions, 'short_dates') AND number > 0 AND number < 1e8 THEN NULL
    -- Unix time, with the unit inferred from the magnitude: 1e11 is the year 5138 in one unit, and
    -- 1973 in the next smaller unit.
    ELSE make_timestamp(CAST(floor(0.5 + CASE
        WHEN abs(number) < 1e11 THEN number * 1e6
        WHEN abs(number) < 1e14 THEN number * 1e3
        WHEN number > 0 AND number < 1e17 THEN number
        WHEN number > 0 AND number < 1e20 THEN number / 1e3
    END) AS BIGINT))
END;
