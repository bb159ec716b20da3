-- Fills `_staged` with the selected fields of each row, parsed and validated.

-- name: create_staged
-- `position` = (source_index << 48) + (line << 16) + cell_number orders the rows across sources.
CREATE OR REPLACE TEMP TABLE _staged (
    position BIGINT,
    line BIGINT GENERATED ALWAYS AS ((position >> 16) % (CAST(1 AS BIGINT) << 32)),
    user_id VARCHAR,
    item_id VARCHAR,
    rating DOUBLE,
    rated_at TIMESTAMP,
    problem VARCHAR,
    value VARCHAR
);

-- name: add_event_columns
-- Only events have these, and even an empty column takes memory.
ALTER TABLE _staged ADD COLUMN event VARCHAR;
ALTER TABLE _staged ADD COLUMN order_id VARCHAR;
ALTER TABLE _staged ADD COLUMN former_order_id VARCHAR;
ALTER TABLE _staged ADD COLUMN title VARCHAR;
CREATE OR REPLACE TEMP TABLE _order_columns (name VARCHAR);

-- name: has_decimal_comma
SELECT exists(
    SELECT * FROM _selected_fields($selection)
    WHERE _recsql.proves_decimal_comma(rating)
) AS decimal_comma;

-- name: infer_time_format
WITH source_rows AS (
    SELECT
        0 AS source,
        line,
        time
    FROM _selected_fields($selection)
)

SELECT * FROM _recsql.infer_time_formats('source_rows');

-- name: has_rows
SELECT line FROM _selected_fields($selection)
LIMIT 1; -- noqa: AM09

-- name: insert_rows
-- Inserts each selected row with its parsed values, or with its `problem`. The source's conventions
-- are parameters, since a join would not preserve the row order.
INSERT INTO _staged BY NAME
WITH text_rows AS (
    SELECT
        *,
        $decimal_comma AS decimal_comma,
        $day_first AS day_first,
        $time_conventions AS time_conventions
    FROM _selected_fields($selection)
),

with_times AS (
    SELECT * FROM _recsql.parse_times('text_rows')
),

without_times AS (
    SELECT
        *,
        CAST(NULL AS TIMESTAMP) AS parsed_time
    FROM text_rows
)

SELECT
    (CAST($source_index AS BIGINT) << 48) + (line << 16) + cell_number AS position,
    user_id,
    item_id,
    rating,
    rated_at,
    problem,
    value ${event_columns} -- noqa: AL02
FROM _recsql.validate_rows(
    CASE WHEN $has_times THEN 'with_times' ELSE 'without_times' END,
    $are_events, list_min($scale), list_max($scale)
);

-- name: add_part_numbers
-- If several files were read as one source, the low 16 bits of `position` are the file's number.
UPDATE _staged SET position = position + parts.number
FROM (
    SELECT
        unnest($last_lines) AS last_line,
        unnest([0] || $last_lines) AS previous_last_line,
        generate_subscripts($last_lines, 1) % 65536 AS number
) AS parts
WHERE
    _staged.position >> 48 = $source_index
    AND _staged.line > parts.previous_last_line AND _staged.line <= parts.last_line;

-- name: has_decimal_ids
SELECT
    bool_or(contains(user_id, '.0')) AS user,
    bool_or(contains(item_id, '.0')) AS item
FROM _staged
WHERE position >= CAST($source_index AS BIGINT) << 48;

-- name: normalize_whole_ids
-- Rewrites the id 196.0 as 196 if the column has only whole numbers, unless ids of the form 196.0
-- are already stored.
UPDATE ${relation} SET ${side}_id = split_part(${side}_id, '.', 1)
WHERE
    position >> 48 = $source_index
    AND contains(${side}_id, '.')
    AND (
        SELECT bool_and(source_rows.${side}_id SIMILAR TO '(-?(0|[1-9]\d*)(\.0+)?|#.*)?')
        FROM ${relation} AS source_rows
        WHERE
            source_rows.position >> 48 = $source_index
            AND coalesce(source_rows.problem, '')
            NOT IN ('broken', 'width', 'total', 'guest', 'declined')
    )
    AND NOT EXISTS (
        SELECT * FROM _recsql.${side}_totals AS stored
        WHERE CAST(stored.id AS VARCHAR) SIMILAR TO '-?\d+\.0+'
    );
