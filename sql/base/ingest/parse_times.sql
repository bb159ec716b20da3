-- Adds `parsed_time`: a row's `time` as a timestamp in UTC, or NULL if it cannot be read.
-- The rows carry their source's `time_conventions` and `day_first`: see infer_time_formats.sql.
CREATE OR REPLACE MACRO _recsql.parse_times(input_rows) AS TABLE
    WITH with_numbers AS (
        SELECT
            *,
            CASE WHEN NOT contains(time, ':') THEN _recsql.parse_number(time) END AS time_number
        FROM query_table(input_rows)
    ),

    with_dates AS (
        SELECT
            *,
            CASE WHEN time_number IS NULL THEN _recsql.move_year_first(time, day_first) END
                AS date_text
        FROM with_numbers
    )

    SELECT
        *,
        CASE
            WHEN time_number IS NOT NULL
                THEN _recsql.parse_numeric_time(time_number, time_conventions)
            WHEN date_text IS NOT NULL THEN _recsql.parse_date(date_text)
        END AS parsed_time
    FROM with_dates;
