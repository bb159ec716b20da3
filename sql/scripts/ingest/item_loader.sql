-- Fills `_item_values` with the values of an item source, one row per item and column. A NULL value
-- clears the stored one.

-- name: select_rows
-- The rows of an item source, each with its `problem`, if it has one.
CREATE OR REPLACE TEMP TABLE _item_rows AS
SELECT
    line AS position,
    line,
    cells,
    _recsql.trim_whitespace(cells[$item]) AS item_id,
    coalesce(
        problem,
        CASE
            WHEN item_id = '' THEN 'item'
            WHEN _recsql.is_spreadsheet_error(item_id) THEN 'error'
        END
    ) AS problem,
    CAST(NULL AS VARCHAR) AS value
FROM _data_rows($first_line, $min_width, $width);

SELECT
    count(*) AS row_count,
    coalesce(sum(len(cells)), 0) AS value_count
FROM _item_rows;

-- name: delete_total_row
-- Deletes the last row if it is a spreadsheet's totals row. A real item with an id such as 'Total'
-- would have a title, or be stored already.
DELETE FROM _item_rows
WHERE
    line = (SELECT max(all_rows.line) FROM _item_rows AS all_rows)
    AND lower(
        _recsql.trim_whitespace(array_to_string(cells, ' '))
    ) SIMILAR TO '(grand |sub)?(totals?|sum|average):?(\s.*)?'
    AND lower(item_id) SIMILAR TO '((grand |sub)?(totals?|sum|average):?)?'
    AND (item_id = '' OR _recsql.trim_whitespace(cells[CAST($title AS INTEGER)]) SIMILAR TO '\d*')
    AND item_id NOT IN (
        SELECT CAST(items.item_id AS VARCHAR) FROM main.items
        WHERE items.item_id IS NOT NULL
    )
RETURNING line;

-- name: unpivot_values
-- One text value for each row and column, except for a key that a JSON object lacks. An inferred
-- title is given only to an item that has none.
CREATE OR REPLACE TEMP TABLE _item_values AS
WITH item_cells AS (
    SELECT
        item_id,
        line,
        unnest($names) AS name,
        unnest(list_select(cells, $numbers)) AS cell
    FROM _item_rows
),

protected_titles AS (
    SELECT
        CAST(item_id AS VARCHAR) AS item_id,
        'title' AS name
    FROM main.items
    WHERE $is_title_inferred AND title IS NOT NULL
)

SELECT
    item_id,
    line,
    name,
    nullif(_recsql.trim_whitespace(cell), '') AS value
FROM item_cells
ANTI JOIN protected_titles USING (item_id, name)
WHERE cell <> '' OR NOT $has_optional_keys;

-- name: infer_years
-- Most catalogues give the year only at the end of the title: Toy Story (1995).
INSERT INTO _item_values
SELECT
    item_id,
    line,
    $name AS name,
    nullif(regexp_extract(value, '\((\d{4})\)$', 1), '') AS year
FROM _item_values
WHERE _item_values.name = 'title'
QUALIFY count(year) OVER () * 2 > count(*) OVER ();

-- name: collect_tags
-- One value for each tagged item: its distinct tags in lower case, merged with its stored tags. The
-- user who gave a tag is not stored.
CREATE OR REPLACE TEMP TABLE _item_values AS
-- The union adds the column `tags` if `items` has none yet.
WITH stored_items AS (
    SELECT * FROM main.items
    UNION ALL BY NAME
    SELECT NULL AS tags
),

item_tags AS (
    SELECT
        item_id,
        replace(lower(_recsql.trim_whitespace(cells[$tag])), '|', '/') AS tag
    FROM _item_rows
    UNION
    SELECT
        item_id,
        unnest(coalesce(
            TRY_CAST(CAST(tags AS VARCHAR) AS VARCHAR[]), string_split(CAST(tags AS VARCHAR), '|')
        )) AS tag
    FROM stored_items
    SEMI JOIN _item_rows USING (item_id)
),

first_rows AS (
    SELECT
        item_id,
        min(line) AS line
    FROM _item_rows
    GROUP BY item_id
)

SELECT
    item_id,
    first_rows.line,
    $name AS name,
    string_agg(tag, '|' ORDER BY tag) AS value
FROM item_tags
INNER JOIN first_rows USING (item_id)
GROUP BY item_id, first_rows.line;

-- name: unpivot_stored_columns
-- The values of text columns that are already in `items`. `line` is the item's row number.
CREATE OR REPLACE TEMP TABLE _item_rows AS
SELECT
    item_id,
    row_number() OVER (ORDER BY rowid) AS line,
    list_value(${columns}) AS cells
FROM main.items
WHERE item_id IS NOT NULL;

CREATE OR REPLACE TEMP TABLE _item_values AS
SELECT
    item_id,
    line,
    unnest($names) AS name,
    unnest(cells) AS value
FROM _item_rows;

-- name: mark_titles_explicit
-- An explicit title is no longer marked as taken from an event log, even if the two are equal.
DELETE FROM _recsql_kept.logged_titles
WHERE item_id IN (
    SELECT _item_rows.item_id FROM _item_rows
    WHERE cells[$title] <> '' OR NOT $has_optional_keys
);
