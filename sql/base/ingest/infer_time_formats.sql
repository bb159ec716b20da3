-- How the `time` values of each `source` are written: the conventions of its numeric times, what
-- its dates prove about the order of day and month, and the first date that depends on that order.
CREATE OR REPLACE MACRO _recsql.infer_time_formats(input_rows) AS TABLE
    WITH parsed_times AS (
        SELECT
            source,
            line,
            time,
            -- The CASE conditions are cheaper than a cast or a regular expression that fails.
            CASE WHEN NOT contains(time, ':') THEN _recsql.parse_number(time) END AS time_number,
            CASE
                WHEN regexp_matches(substring(time, 2, 2), '[-/.]')
                    THEN translate(
                        regexp_extract(time, '^(\d\d?[-/.]\d\d?[-/.](?:\d{4}|\d\d))(?:\D|$)', 1),
                        '/.', '--'
                    )
            END AS date_text
        FROM query_table(input_rows)
        WHERE time IS NOT NULL
    ),

    date_parts AS (
        SELECT
            *,
            TRY_CAST(split_part(date_text, '-', 1) AS INTEGER) AS first_part,
            TRY_CAST(split_part(date_text, '-', 2) AS INTEGER) AS second_part,
            length(split_part(date_text, '-', 3)) = 4 AS has_century
        FROM parsed_times
    )

    SELECT
        source,
        _recsql.infer_time_conventions(time_number) AS time_conventions,
        -- 24/01/31 may begin with its year, so only a full year lets a date prove the day first.
        count(CASE WHEN first_part > 12 AND has_century THEN 1 END) > 0 AS proves_day_first,
        count(CASE WHEN second_part > 12 AND first_part <= 12 THEN 1 END) > 0 AS proves_month_first,
        min(CASE WHEN first_part <> second_part THEN { 'line': line, 'value': time } END)
            AS ambiguous_date
    FROM date_parts
    GROUP BY source;
