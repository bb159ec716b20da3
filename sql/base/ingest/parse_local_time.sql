-- A date, and perhaps a time of day with no zone, as a timestamp or NULL.
-- A year with no century is marked by ~, since %Y would read 24 as the year 24.
CREATE OR REPLACE MACRO _recsql.parse_local_time(date_text) AS coalesce(
    TRY_CAST(regexp_extract(date_text, '^\d{4}[-/][-/\d]+[T ][\d:.]+$') AS TIMESTAMP),
    try_strptime(
        regexp_replace(
            regexp_replace(
                regexp_replace(date_text, '^(Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,? ', ''),
                '[, \xa0\x{2000}-\x{200a}\x{202f}\x{3000}]+(at )?', ' ', 'g'
            ),
            '^(\d{4})[/.](\d+)[/.](\d+)', '\1-\2-\3'
        ),
        flatten(list_transform(
            string_split(
                '%Y-%m-%d,~%y-%m-%d,%d-%b-%y,%d-%b-%Y,%d %b %Y,%d %B %Y,%b %d %Y,%B %d %Y', ','
            ),
            LAMBDA date_format: list_transform(
                ['', ' %H:%M', ' %H:%M:%S', ' %I:%M %p', ' %I:%M:%S %p'],
                LAMBDA time_format: date_format || time_format
            )
        )) || ['%Y%m%dT%H%M%S']
    )
);
