-- Text without leading and trailing whitespace, as in Python's str.strip(). NULL becomes ''.
CREATE OR REPLACE MACRO _recsql.trim_whitespace(raw_text) AS CASE
    -- Most values start and end with a printable ASCII character, and need no pattern.
    WHEN raw_text BETWEEN '!' AND '~' AND right(raw_text, 1) BETWEEN '!' AND '~' THEN raw_text
    WHEN coalesce(raw_text, '') = '' THEN ''
    -- Unlike a pattern that ends in \s+$, this one is linear in Spark's backtracking engine.
    ELSE regexp_extract(raw_text, replace(
        '(?s)N(?:.*N)?',
        'N',
        '[^\x09-\x0d\x1c-\x20\x85\xa0\x{1680}\x{2000}-\x{200a}'
        || '\x{2028}\x{2029}\x{202f}\x{205f}\x{3000}]'
    ), 0)
END;
