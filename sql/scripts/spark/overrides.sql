-- Spark's versions of the macros that parse text. Its casts accept text that DuckDB's reject or
-- read differently, such as 3d, so patterns restrict their input.

-- name: parse_number
CREATE OR REPLACE MACRO _recsql.parse_number(number_text) AS CASE
    WHEN regexp_matches(number_text, '^[-+\x{2212}]?[0-9]*+[.,]?[0-9]*+([eE][-+]?[0-9]+)?$')
        THEN TRY_CAST(replace(replace(number_text, ',', '.'), '−', '-') AS DOUBLE)
END;

-- name: move_year_first
-- Spark reads only ISO dates.
CREATE OR REPLACE MACRO _recsql.move_year_first(date_text, is_day_first) AS date_text;

-- name: parse_date
CREATE OR REPLACE MACRO _recsql.parse_date(date_text) AS
TRY_CAST(regexp_extract(
    date_text,
    '^([0-9]{4}-[0-9]{1,2}-[0-9]{1,2}($|[T ][0-9]{1,2}:[0-9]{2}(:[0-9]{2}([.][0-9]{1,9})?)?))'
    || '(Z| UTC| ?[-+][01][0-9](:?[0-5][0-9])?)?$',
    1
) AS TIMESTAMP) - INTERVAL 1 MINUTE * _recsql.utc_offset_minutes(
    regexp_extract(date_text, ':[0-9.]++ ?([-+][0-9:]++)$', 1)
);
