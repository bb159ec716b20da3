-- The time zone suffix of `date_text`, or ''. Go's format has an offset, a zone name and a
-- monotonic clock reading.
CREATE OR REPLACE MACRO _recsql.extract_time_zone(date_text) AS regexp_extract(
    date_text,
    '(?::\d\d|\.\d+|[AP]M|T\d{6}) ?'
    || '((?:GMT|UTC)?[-+]\d\d?(?::?\d\d)?(?: [-+\w]+)?(?: m=\S+)?|\b[A-Z]{3,4}|Z)$',
    1
);
