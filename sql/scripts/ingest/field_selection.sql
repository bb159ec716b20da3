-- Defines `_selected_fields`: the cells that hold the user, item, rating and time of each row. An
-- event has its quantity in `rating`, and has further columns. It is a macro, so that a large
-- source is not copied again. FieldSelection.to_sql_struct builds its argument `selection`.

-- name: define_long_fields
-- The fields of a long-format source, which has one row per rating. A field with no column is NULL.
CREATE OR REPLACE TEMP MACRO _get_cell(row_cells, column_number) AS CASE
    WHEN column_number > 0 THEN _recsql.trim_whitespace(row_cells[column_number])
END;

CREATE OR REPLACE TEMP MACRO _raw_fields(selection) AS TABLE
    SELECT
        line,
        0 AS cell_number,
        _get_cell(cells, selection['user']) AS user_id,
        _get_cell(cells, selection['item']) AS item_id,
        _get_cell(cells, selection['rating']) AS rating,
        nullif(_get_cell(cells, selection['time']), '') AS time,
        _get_cell(cells, selection['event']) AS event,
        _get_cell(cells, selection['order']) AS order_id,
        _get_cell(cells, selection['former_order']) AS former_order_id,
        _get_cell(cells, selection['title']) AS title,
        _get_cell(cells, selection['label']) AS label,
        problem
    FROM _data_rows(selection['first_line'], selection['min_width'], selection['width'])
    -- Omits the repeated headers of concatenated files. `contains` avoids trimming most cells
    -- twice.
    WHERE CASE
        WHEN contains(cells[selection['user']], CAST(selection['user_name'] AS VARCHAR))
            THEN user_id <> selection['user_name'] OR item_id <> selection['item_name']
        ELSE TRUE
    END;

-- name: define_wide_fields
-- The fields of a wide-format source, which has one row per user and one column per item.
CREATE OR REPLACE TEMP TABLE _unpivoted_cells AS
WITH unnested_cells AS (
    SELECT
        line,
        _recsql.trim_whitespace(cells[$user]) AS user_id,
        nullif(_recsql.trim_whitespace(cells[CAST($time AS INTEGER)]), '') AS time,
        problem,
        unnest(cells) AS cell,
        generate_subscripts(cells, 1) AS cell_number
    FROM _data_rows($first_line, $min_width, $width)
)

SELECT
    line,
    cell_number,
    user_id,
    coalesce($header[cell_number], '') AS item_id,
    _recsql.trim_whitespace(cell) AS label,
    -- With `implicit`, a cell that is not a number counts as one event.
    CASE WHEN NOT $implicit OR TRY_CAST(label AS DOUBLE) IS NOT NULL THEN label END AS rating,
    time,
    CASE
        WHEN unnested_cells.problem IS NOT NULL THEN unnested_cells.problem
        WHEN list_has_any([lower(user_id), lower(item_id)], ['total', 'grand total', 'average'])
            THEN 'total'
    END AS problem
FROM unnested_cells
WHERE CASE
    WHEN unnested_cells.problem IS NOT NULL THEN cell_number = 1
    -- An unnamed column before the user column is a pandas index.
    ELSE
        cell_number NOT IN ($user, coalesce($excluded_column, 0))
        AND label NOT IN ('', '?') AND NOT (cell_number < $user AND item_id = '')
END;

CREATE OR REPLACE TEMP MACRO _raw_fields(selection) AS TABLE
    SELECT
        *,
        CAST(NULL AS VARCHAR) AS event,
        CAST(NULL AS VARCHAR) AS order_id,
        CAST(NULL AS VARCHAR) AS former_order_id,
        CAST(NULL AS VARCHAR) AS title
    FROM _unpivoted_cells;

-- name: define_selected_fields
-- Replaces each rating that is in `unrated_values` with '', so that its row is skipped.
CREATE OR REPLACE TEMP MACRO _selected_fields(selection) AS TABLE
    SELECT
        * REPLACE (CASE
            WHEN selection['unrated_values'] IS NULL THEN rating
            WHEN list_contains(CAST(selection['unrated_values'] AS VARCHAR[]), rating) THEN ''
            WHEN
                list_contains(
                    TRY_CAST(selection['unrated_values'] AS DOUBLE[]), _recsql.parse_number(rating)
                )
                THEN ''
            ELSE rating
        END AS rating)
    FROM _raw_fields(selection);

-- name: stage_users
-- Stages the ids in the column `user`, for a request that has no items.
CREATE OR REPLACE TEMP TABLE _staged AS
SELECT
    line AS position,
    line,
    _recsql.trim_whitespace(cells[$user]) AS user_id,
    CAST(NULL AS VARCHAR) AS item_id,
    coalesce(problem, CASE user_id WHEN '' THEN 'user' END) AS problem,
    CAST(NULL AS VARCHAR) AS value
FROM _data_rows($first_line, $min_width, $width);

-- name: find_duplicate_user
SELECT
    user_id,
    min(line) AS first_line,
    max(line) AS last_line
FROM _unpivoted_cells
WHERE problem IS NULL AND user_id <> ''
GROUP BY user_id
HAVING first_line < last_line
ORDER BY first_line
LIMIT 1;

-- name: store_kept_columns
-- The cells of the columns `numbers`, which are copied to the result, keyed by `_staged.position`.
CREATE OR REPLACE TEMP TABLE _kept_columns AS
SELECT
    line << 16 AS position,
    list_select(cells, CAST($numbers AS BIGINT[])) AS cells
FROM _cells
WHERE len($numbers) > 0;
