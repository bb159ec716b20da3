-- An ISO date, or time in UTC, as a timestamp. NULL for any other text.
CREATE OR REPLACE MACRO _recsql.parse_iso_time(date_text) AS
TRY_CAST(regexp_extract(date_text, '^\d{4}[-/]\d\d?[-/]\d\d?([T ][\d:.]+Z?)?$') AS TIMESTAMP);
