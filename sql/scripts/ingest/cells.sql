-- Fills `_rows` with the rows of one source. The view `_cells` gives each as a list of text.

-- name: define_data_rows
-- The data rows, with the problem 'broken' if a row is malformed, or 'width' if it has too few or
-- too many cells. Trailing empty cells are allowed.
CREATE OR REPLACE TEMP MACRO _data_rows(first_line, min_width, width) AS TABLE
    SELECT
        line,
        cells,
        CASE
            WHEN starts_with(cells[1], chr(29)) THEN 'broken'
            WHEN len(cells) BETWEEN min_width AND width THEN NULL
            WHEN len(cells) < min_width THEN 'width'
            WHEN trim(array_to_string(cells[width + 1:], '')) <> '' THEN 'width'
        END AS problem
    FROM _cells
    WHERE line >= first_line;

-- name: create_text_rows
-- The view splits each record when it is read, which halves the memory and runs in parallel.
CREATE OR REPLACE TEMP TABLE _rows (line BIGINT, record VARCHAR);

CREATE OR REPLACE TEMP VIEW _cells AS
SELECT
    line,
    string_split(record, chr(31)) AS cells
FROM _rows;

-- name: insert_text_rows
-- Splits `text` at the ASCII record separator, and omits empty rows.
INSERT INTO _rows
-- `text` is made a column, since the planner would constant-fold the split, far more slowly.
WITH chunk AS (
    SELECT $text AS text
),

records AS (
    SELECT unnest(string_split(text, chr(30))) AS record FROM chunk
),

numbered_records AS (
    SELECT
        $first_line + row_number() OVER () - 1 AS line,
        record
    FROM records
)

SELECT * FROM numbered_records
-- Fast path: a row that starts with a visible ASCII character needs no regular expression.
WHERE CASE
    WHEN record >= '!' AND record < '~' THEN TRUE
    ELSE regexp_matches(record, '[^\s\pZ\x1f]')
END;

-- name: count_columns
-- The largest number of cells in a row, among the rows long enough to exceed `max_columns`.
SELECT coalesce(max(len(string_split(record, chr(31)))), 0) AS column_count
FROM _rows
WHERE strlen(record) >= $max_columns;

-- name: define_format_blob
-- Some writers store text as bytes. Other bytes become hexadecimal, as in documents.py.
CREATE OR REPLACE TEMP MACRO _format_blob(bytes) AS CASE
    WHEN octet_length(bytes) = 0 THEN ''
    WHEN NOT regexp_matches(try(decode(bytes)), '[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]|^[\s\pZ]*$')
        THEN try(decode(bytes))
    ELSE '0x' || lower(hex(bytes))
END;

-- name: create_typed_rows
-- Converts each row of `_typed_rows` to a list of text, and omits empty rows.
CREATE OR REPLACE TEMP TABLE _rows AS
WITH text_rows AS (
    SELECT
        row_number() OVER () AS line,
        list_value(unpack(coalesce(
            CASE
                WHEN typeof(COLUMNS(*)) IN ('DOUBLE', 'FLOAT') THEN _recsql.format_id(COLUMNS(*))
                WHEN typeof(COLUMNS(*)) SIMILAR TO 'STRUCT.*\[\]'
                    THEN array_to_string(TRY_CAST(CAST(COLUMNS(*) AS VARCHAR) AS VARCHAR[]), '|')
                ELSE CAST(COLUMNS(*) AS VARCHAR)
            END,
            ''
        ))) AS cells
    FROM _typed_rows
)

SELECT * FROM text_rows
WHERE list_max(cells) <> '';

-- name: prepend_columns
-- Prepends `first_row_cells` to the first row, which may be a header, and `other_row_cells` to the
-- others.
CREATE OR REPLACE TEMP TABLE _rows AS
SELECT
    line,
    CASE
        WHEN starts_with(cells[1], chr(29)) THEN []
        WHEN line = (SELECT min(_rows.line) FROM _rows) THEN $first_row_cells
        ELSE $other_row_cells
    END || cells AS cells
FROM _cells;

-- name: define_split_cells
CREATE OR REPLACE TEMP VIEW _cells AS
SELECT * FROM _rows;
