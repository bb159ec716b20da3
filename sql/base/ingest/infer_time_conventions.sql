-- An aggregate over one source's numeric times, which decides how its ambiguous numbers are parsed.
-- Each majority is taken among numbers of similar magnitude, so an outlier does not affect the
-- others.
CREATE OR REPLACE MACRO _recsql.infer_time_conventions(number) AS {
    -- Spreadsheet serial dates count days from 1900. As Unix seconds, all would be on 1970-01-01.
    'serial_days': min(number) >= 25569 AND max(number) < 73050,
    -- 2024 is a year if most small numbers look like dates, and otherwise a counter.
    'short_dates': 0.5 < avg(CASE
        WHEN number > 0 AND number < 1e8 AND NOT _recsql.begins_with_year(number, 1e4)
            THEN CAST(_recsql.is_short_date(number) AS INTEGER)
    END),
    -- Whether 8, 10 and 12 digits are compact dates, such as 20240131, to the day, hour or minute.
    'days': 0.5 <= avg(CASE
        WHEN number >= 1e7 AND number < 1e8
            THEN CAST(_recsql.begins_with_year(number, 1e4) AS INTEGER)
    END),
    -- From 2030, Unix seconds also begin with a year, so only valid dates and hours count.
    'hours': 0.5 < avg(CASE
        WHEN _recsql.begins_with_year(number, 1e6)
            THEN CAST(
                _recsql.parse_compact_time(CAST(CAST(floor(number) AS BIGINT) AS VARCHAR) || '0000')
                IS NOT NULL AS INTEGER
            )
        WHEN number >= 1e9 AND number < 1e10 THEN 0
    END),
    'minutes': 0.5 <= avg(CASE
        WHEN number >= 1e11 AND number < 1e12
            THEN CAST(_recsql.begins_with_year(number, 1e8) AS INTEGER)
    END)
};
