-- Parses `_item_values` into `_parsed_values` by column type, and stores those in `items`.

-- name: create_parsed_values
-- `parsed` is text that casts to the column's type, or NULL if `value` is NULL or does not fit.
CREATE OR REPLACE TEMP TABLE _parsed_values (
    item_id VARCHAR,
    line BIGINT,
    name VARCHAR,
    value VARCHAR,
    parsed VARCHAR,
    needs_widening BOOLEAN
);

-- Whether `cell_text` is a common placeholder for a missing number or date.
CREATE OR REPLACE TEMP MACRO _is_null_marker(cell_text) AS
upper(cell_text) SIMILAR TO 'N[./]?A[.]?|N[.]D[.]|NA[NT]|NULL|NONE|\\N|--?|[?]|TB[AD]'
OR cell_text SIMILAR TO '0+[-/.]0+[-/.]0+[ 0:]*'
OR upper(cell_text) IN ('UNKNOWN', 'MISSING', 'NOT AVAILABLE')
OR _recsql.is_spreadsheet_error(cell_text);

CREATE OR REPLACE TEMP MACRO _is_inexact_as_double(number) AS
abs(CAST(number AS DOUBLE)) >= pow(2, 53);

-- The values of the columns `names`. `has_point` and `has_comma` say whether a value is a valid
-- number with a decimal point, and with a decimal comma; an integer is both.
CREATE OR REPLACE TEMP MACRO _match_number_formats(names) AS TABLE
    SELECT
        *,
        regexp_replace(
            value,
            '^(-?)(?:[A-Z]{0,2}\p{Sc}|USD|EUR|GBP|CHF)\pZ?|\pZ?(?:\p{Sc}|USD|EUR|GBP|CHF)$',
            '\1'
        ) AS amount,
        CASE WHEN amount <> value THEN regexp_replace(value, '[-\d.,\pZ]|[eE][-+]', '', 'g') END
            AS currency,
        amount SIMILAR TO '-?(0|[1-9]\d{0,14}|[1-9]\d{0,2}([,\pZ]\d{3})+)(\.\d+)?([eE][-+]\d+)?'
            AS has_point,
        amount SIMILAR TO '-?(0|[1-9]\d{0,14}|[1-9]\d{0,2}([.\pZ]\d{3})+)(,\d+)?' AS has_comma
    FROM _item_values
    WHERE name IN (SELECT unnest(names));

-- name: infer_types
-- The narrowest type that holds each item's last value. 007 is not a number; nor is 1,234, unless
-- another value shows what its comma means; nor are amounts in several currencies.
DELETE FROM _item_values
USING (
    SELECT
        item_id,
        name,
        max(line) AS line
    FROM _item_values
    WHERE
        item_id IN (
            SELECT _item_rows.item_id FROM _item_rows
            GROUP BY _item_rows.item_id
            HAVING count(*) > 1
        )
    GROUP BY item_id, name
) AS latest
WHERE
    _item_values.item_id = latest.item_id AND _item_values.name = latest.name
    AND _item_values.line < latest.line;

WITH classified_values AS (
    SELECT
        *,
        amount SIMILAR TO '-?(0|[1-9]\d{0,17})' AS is_integer,
        -- Text with a two-digit year, such as 10.11.12, is a date only if the column name suggests
        -- one.
        CASE
            WHEN
                regexp_matches(value, '\b(1[6-9]|20)\d\d\b|\d-[A-Z][a-z]{2}-\d')
                OR regexp_matches(name, '(?i)date|release|publish|added|created|_at$')
                THEN length(value) BETWEEN 6 AND 60 AND coalesce(
                    _recsql.parse_date(_recsql.move_year_first(value, TRUE)),
                    _recsql.parse_date(_recsql.move_year_first(value, FALSE))
                ) IS NOT NULL
            WHEN value IS NOT NULL THEN FALSE
        END AS is_date,
        _is_null_marker(value) AS is_marker
    FROM _match_number_formats($names)
)

SELECT
    name,
    CASE
        WHEN
            bool_and(value SIMILAR TO '\[.*\]')
            OR lower(name) IN ('genres', 'tags', 'categories', 'keywords')
            OR (lower(name) = 'genre' AND bool_or(regexp_matches(value, '[,;|]')))
            THEN 'VARCHAR[]'
        WHEN bool_and(is_marker) IS NOT FALSE THEN 'VARCHAR'
        WHEN bool_and(is_marker OR is_date)
            THEN if(bool_or(contains(value, ':')), 'TIMESTAMP', 'DATE')
        -- Spreadsheet serial dates, or YYYYMMDD.
        WHEN
            regexp_matches(name, '(?i)(^|[^a-z])date|date$|^released?$|_at$')
            AND (
                bool_and(
                    is_marker OR (is_integer AND TRY_CAST(value AS BIGINT) BETWEEN 10000 AND 73049)
                )
                OR bool_and(
                    is_marker OR value SIMILAR TO '(19|20)\d\d(0[1-9]|1[012])([012]\d|3[01])'
                )
            )
            AND bool_and(is_marker OR amount = value)
            THEN 'DATE'
        WHEN min(currency) <> max(currency) THEN 'VARCHAR'
        WHEN bool_and(is_marker OR is_integer) THEN 'BIGINT'
        -- Few prices have three decimals, so the point in 1.299 may be a thousands separator.
        WHEN
            count(currency) > 0 AND bool_and(is_marker OR (has_point AND has_comma))
            AND bool_or(regexp_matches(amount, '[.,]'))
            THEN 'VARCHAR'
        WHEN
            bool_and(is_marker OR has_point)
            AND (bool_or(has_point AND NOT has_comma) OR NOT bool_or(contains(value, ',')))
            THEN 'DOUBLE'
        WHEN bool_and(is_marker OR has_comma) AND bool_or(has_comma AND NOT has_point) THEN 'DOUBLE'
        WHEN bool_or(regexp_matches(value, '\S\|\S')) THEN 'VARCHAR[]'
        WHEN count_if(contains(value, '|')) * 4 > count(value) THEN 'VARCHAR[]'
        ELSE 'VARCHAR'
    END AS column_type,
    -- In a column of mostly numbers or dates, a value that prevents that type.
    CASE
        WHEN count_if(is_date) * 2 >= count(value)
            THEN min(value) FILTER (WHERE NOT (is_date OR is_marker))
        WHEN count_if(has_point) * 2 >= count(value)
            THEN coalesce(
                min(value) FILTER (WHERE NOT (has_point OR is_marker OR starts_with(value, '0'))),
                min(value) FILTER (WHERE has_comma AND NOT is_integer)
            )
    END AS outlier
FROM classified_values
GROUP BY name
ORDER BY name;

-- name: parse_by_cast
INSERT INTO _parsed_values
SELECT
    *,
    CASE WHEN try(CAST(value AS ${column_type})) IS NOT NULL THEN value END AS parsed,
    FALSE AS needs_widening
FROM _item_values
WHERE name IN (SELECT unnest($names));

-- name: parse_numbers
-- A column has the currency of its first amount, and the decimal separator that most values prove.
-- An integer column widens for a fraction, unless DOUBLE would change one of its integers.
INSERT INTO _parsed_values
WITH formats AS (
    SELECT * FROM _match_number_formats($names)
),

conventions AS (
    SELECT
        name,
        arg_min(currency, line) AS column_currency,
        count(*) FILTER (WHERE has_point AND NOT has_comma) AS point_count,
        count(*) FILTER (WHERE has_comma AND NOT has_point) AS comma_count,
        bool_or(_is_inexact_as_double(TRY_CAST(amount AS DOUBLE)))
        OR name IN (SELECT unnest(CAST($inexact_names AS VARCHAR[]))) AS is_inexact
    FROM formats
    GROUP BY name
),

normalized AS (
    SELECT
        *,
        CASE
            WHEN currency <> column_currency THEN NULL
            WHEN comma_count > point_count AND has_comma
                THEN replace(regexp_replace(amount, '[.\pZ]', '', 'g'), ',', '.')
            WHEN
                point_count = 0 AND has_comma
                AND contains(amount, if(currency IS NULL OR contains(amount, ','), ',', '.'))
                THEN NULL
            WHEN has_point THEN regexp_replace(amount, '[,\pZ]', '', 'g')
            WHEN amount SIMILAR TO '[-+]?(0|[1-9]\d*)?(\.\d*)?([eE][-+]?\d+)?' THEN amount
        END AS digits,
        TRY_CAST(digits AS DOUBLE) AS number,
        TRY_CAST(digits AS ${column_type}) AS typed_number,
        $is_integer AND number <> trunc(number) AS is_fraction
    FROM formats
    INNER JOIN conventions USING (name)
)

SELECT
    item_id,
    line,
    name,
    value,
    CASE
        WHEN NOT isfinite(number) THEN NULL
        WHEN is_fraction THEN CASE WHEN is_inexact IS NOT TRUE THEN digits END
        WHEN starts_with($type_name, 'DECIMAL') AND abs(typed_number - number) > 1e-14 * abs(number)
            THEN NULL
        WHEN typed_number IS NOT NULL THEN digits
    END AS parsed,
    is_fraction AS needs_widening
FROM normalized;

-- name: infer_date_order
WITH date_rows AS (
    SELECT
        0 AS source,
        line,
        value AS time
    FROM _item_values
    WHERE name IN (SELECT unnest($names)) AND NOT _is_null_marker(value)
)

SELECT * FROM _recsql.infer_time_formats('date_rows');

-- name: parse_dates
-- A two-digit year is the latest such year that is at most ten years ahead: 65 is 1965.
INSERT INTO _parsed_values
-- Each step is a CTE, since a reused alias would expand its macros again.
WITH reordered AS (
    SELECT
        *,
        _recsql.move_year_first(
            value, name IN (SELECT unnest(CAST($day_first_names AS VARCHAR[])))
        ) AS year_first
    FROM _item_values
    WHERE name IN (SELECT unnest($names))
),

timestamps AS (
    SELECT
        *,
        CASE
            WHEN
                value SIMILAR TO '\d+'
                AND (TRY_CAST(value AS BIGINT) BETWEEN 10000 AND 73049 OR length(value) = 8)
                THEN _recsql.parse_numeric_time(TRY_CAST(value AS DOUBLE), {
                    'serial_days': TRY_CAST(value AS DOUBLE) < 1e5,
                    'days': TRUE,
                    'short_dates': FALSE,
                    'hours': FALSE,
                    'minutes': FALSE
                })
            ELSE _recsql.parse_date(year_first)
        END AS unadjusted_time
    FROM reordered
),

dates AS (
    SELECT
        *,
        CASE
            WHEN regexp_matches(value, '\d{4}') OR year(unadjusted_time) <= year(now()) + 10
                THEN unadjusted_time
            ELSE unadjusted_time - to_years(100)
        END AS adjusted_time
    FROM timestamps
)

SELECT
    item_id,
    line,
    name,
    value,
    CASE
        WHEN ends_with($type_name, 'TIME ZONE') THEN CAST(adjusted_time AS VARCHAR) || '+00'
        WHEN TRY_CAST(adjusted_time AS ${column_type}) IS NOT NULL
            THEN CAST(adjusted_time AS VARCHAR)
    END AS parsed,
    $type_name = 'DATE' AND adjusted_time <> CAST(adjusted_time AS DATE) AS needs_widening
FROM dates;

-- name: parse_lists
-- Commas separate only in a column with one of these names and no value with a pipe.
INSERT INTO _parsed_values
WITH separators AS (
    SELECT
        name,
        lower(name) IN ('genres', 'genre', 'tags', 'categories', 'keywords')
        AND NOT bool_or(contains(value, '|')) AS splits_at_commas
    FROM _item_values
    WHERE name IN (SELECT unnest($names))
    GROUP BY name
),

lists AS (
    SELECT
        _item_values.*,
        CASE
            -- Extracts the `name` of each object; otherwise parses a Python or JSON list, or splits
            -- the text.
            WHEN value SIMILAR TO '\[?\{.*name.*\}\]?' AND $type_name = 'VARCHAR[]'
                THEN regexp_extract_all(value, 'name["'']: *["''](.*?)["''] *[,}]', 1)
            ELSE coalesce(
                TRY_CAST(value AS VARCHAR[]),
                if(splits_at_commas, regexp_split_to_array(value, '[,;]'), string_split(value, '|'))
            )
        END AS untrimmed,
        list_filter(list_transform(untrimmed, LAMBDA part: trim(part)), LAMBDA part: part <> '')
            AS elements
    FROM _item_values
    INNER JOIN separators USING (name)
)

SELECT
    item_id,
    line,
    name,
    value,
    CAST(try(CAST(elements AS ${column_type})) AS VARCHAR) AS parsed,
    FALSE AS needs_widening
FROM lists;

-- name: summarize_exceptions
-- The columns that need a wider type, or have values that do not fit.
WITH exceptions AS (
    SELECT
        *,
        parsed IS NULL AND _is_null_marker(value) AS is_marker
    FROM _parsed_values
    WHERE name IN (SELECT unnest($names)) AND value <> '' AND (parsed IS NULL OR needs_widening)
)

SELECT
    name,
    count(parsed) > 0 AS needs_widening,
    count(*) FILTER (WHERE is_marker) AS marker_count,
    min(value) FILTER (WHERE is_marker) AS marker,
    arg_min(value, line) FILTER (WHERE parsed IS NULL AND NOT is_marker) AS invalid_value
FROM exceptions
GROUP BY name
ORDER BY name;

-- name: find_invalid_rows
-- The first rows with a value that does not fit, and the number of all such rows.
CREATE OR REPLACE TEMP TABLE _invalid_item_rows AS
SELECT
    line,
    min(name) AS name,
    arg_min(value, name) AS value
FROM _parsed_values
WHERE
    parsed IS NULL AND value <> '' AND NOT _is_null_marker(value)
    AND name NOT IN (SELECT unnest(CAST($inferred_names AS VARCHAR[])))
GROUP BY line;

SELECT
    *,
    count(*) OVER () AS row_count
FROM _invalid_item_rows
ORDER BY line
LIMIT 10;

-- name: delete_invalid_rows
DELETE FROM _item_rows
WHERE line IN (SELECT invalid.line FROM _invalid_item_rows AS invalid);

DELETE FROM _item_values
WHERE line IN (SELECT invalid.line FROM _invalid_item_rows AS invalid);

DELETE FROM _parsed_values
WHERE line IN (SELECT invalid.line FROM _invalid_item_rows AS invalid);

-- name: revert_to_text
UPDATE _parsed_values SET parsed = value
WHERE name IN (SELECT unnest($names));

-- name: rewrite_items
-- Rewrites `items`. An item's `parsed` has its last given value of each column in `names`: NULL
-- where none was given, and '' where the value is to be cleared.
CREATE OR REPLACE TABLE main.items AS
WITH updated_items AS (
    SELECT
        item_id,
        min(line) AS line
    FROM _item_rows
    GROUP BY item_id
),

updated_columns AS (
    SELECT
        unnest($names) AS name,
        generate_subscripts($names, 1) AS position
),

last_values AS (
    SELECT
        item_id,
        name,
        arg_max(coalesce(parsed, ''), line) AS parsed
    FROM _parsed_values
    GROUP BY item_id, name
),

updates AS (
    SELECT
        updated_items.item_id,
        updated_items.line,
        list(last_values.parsed ORDER BY updated_columns.position) AS parsed
    FROM updated_items
    CROSS JOIN updated_columns
    LEFT JOIN last_values
        ON updated_items.item_id = last_values.item_id AND updated_columns.name = last_values.name
    GROUP BY updated_items.item_id, updated_items.line
)

SELECT ${columns}
FROM main.items AS stored
FULL JOIN updates ON CAST(stored.item_id AS VARCHAR) = updates.item_id
ORDER BY stored.rowid, updates.line;

COMMENT ON TABLE main.items IS
'One row an item: its title, and the other columns of the item file.';

DROP TABLE _parsed_values;
DROP TABLE _item_values;
