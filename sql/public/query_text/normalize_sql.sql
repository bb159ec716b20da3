-- SQL in lower case, with no comments or double quotes, 0 for each string, and no WHERE 1 = 1.
-- The macros in this directory inspect a query's text only to choose a plan, never to choose rows.
CREATE OR REPLACE MACRO _recsql.normalize_sql(sql_text) AS regexp_replace(
    regexp_replace(
        regexp_replace(
            replace(lower(sql_text), '"', ''), '--[^\n]*|/\*.*?\*/|('')[^'']*''', ' \1', 'gs'
        ),
        '''', '0', 'g'
    ),
    '\bwhere[\s(]+(1\s*=\s*1|true)[\s)]*\b(limit|fetch)\b', '\2', 'g'
);
