-- Adds to each row the `time_conventions` and `day_first` of its `source`, for parse_times.sql. If
-- a source does not prove its day-month order, its first ambiguous date has the problem
-- 'date_order'.
CREATE OR REPLACE MACRO _recsql.join_time_formats(source_rows) AS TABLE
    SELECT
        raw_row.* EXCLUDE (problem),
        coalesce(raw_row.problem, CASE
            WHEN
                formats.proves_day_first = formats.proves_month_first
                AND raw_row.line = struct_extract(formats.ambiguous_date, 'line')
                THEN 'date_order'
        END) AS problem,
        formats.time_conventions,
        formats.proves_day_first AS day_first
    FROM query_table(source_rows) AS raw_row
    LEFT JOIN _recsql.infer_time_formats(source_rows) AS formats ON raw_row.source = formats.source;
