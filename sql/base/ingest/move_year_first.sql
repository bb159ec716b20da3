-- Rewrites 31/01/2024 as 2024-01-31, and marks a year with no century: ~24-01-31.
CREATE OR REPLACE MACRO _recsql.move_year_first(date_text, is_day_first) AS regexp_replace(
    regexp_replace(date_text, '^(\d\d?[-/.]\d\d?[-/.])(\d\d)(\D|$)', '\1~\2\3'),
    '^(\d\d?)[-/.](\d\d?)[-/.](\d{4}|~\d\d),?',
    CASE WHEN is_day_first THEN '\3-\2-\1' ELSE '\3-\1-\2' END
);
