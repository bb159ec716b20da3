-- Tracks which items are delisted, and which titles came from an event log.

-- name: clear
-- Empties the catalogue. Its items are delisted until they are loaded again.
INSERT INTO _recsql_kept.delisted_items
SELECT DISTINCT
    CAST(items.item_id AS VARCHAR) AS item_id,
    logged_titles.item_id IS NOT NULL AS is_from_log
FROM main.items
LEFT JOIN _recsql_kept.logged_titles ON items.item_id = logged_titles.item_id
ANTI JOIN _recsql_kept.delisted_items ON items.item_id = delisted_items.item_id
WHERE items.item_id IS NOT NULL;

CREATE OR REPLACE TABLE main.items (item_id VARCHAR, title VARCHAR);

DELETE FROM _recsql_kept.logged_titles;

-- name: delist_missing
-- Delists the items with ratings or events that the catalogue lacks, and counts the delisted items.
-- The cleared checksum makes the next refresh prune the saved lists, even if `items` is unchanged.
UPDATE _recsql.build SET items_checksum = 0;

INSERT INTO _recsql_kept.delisted_items
SELECT DISTINCT
    item_id,
    TRUE AS is_from_log
FROM ${source}
ANTI JOIN _recsql_kept.delisted_items USING (item_id);

DELETE FROM _recsql_kept.delisted_items
WHERE item_id IN (SELECT items.item_id FROM main.items);

SELECT count(DISTINCT item_id) AS item_count FROM _recsql_kept.delisted_items;

-- name: add_logged_titles
-- Gives each item that has no title its most frequent title in the staged events.
UPDATE _recsql_kept.logged_titles SET only_user_id = NULL
WHERE EXISTS (
    SELECT * FROM _staged
    WHERE
        _staged.item_id = logged_titles.item_id
        AND _staged.title = logged_titles.title
        AND _staged.user_id <> logged_titles.only_user_id
);

CREATE OR REPLACE TEMP TABLE _logged_titles AS
WITH title_counts AS (
    SELECT
        item_id,
        title,
        CASE WHEN min(user_id) = max(user_id) THEN min(user_id) END AS only_user_id,
        count(*) AS row_count,
        min(position) AS position
    FROM _staged
    WHERE title <> '' AND rating IS DISTINCT FROM 0
    GROUP BY ALL
),

catalogue AS (
    SELECT
        item_id,
        bool_or(title IS NOT NULL) AS has_title
    FROM main.items
    GROUP BY item_id
)

SELECT
    item_id,
    title,
    only_user_id,
    position
FROM title_counts
LEFT JOIN catalogue USING (item_id)
WHERE
    NOT coalesce(
        catalogue.has_title,
        item_id IN (SELECT delisted_items.item_id FROM _recsql_kept.delisted_items)
    )
QUALIFY row_number() OVER (PARTITION BY item_id ORDER BY row_count DESC, position ASC) = 1;

UPDATE main.items SET title = _logged_titles.title
FROM _logged_titles
WHERE items.item_id = _logged_titles.item_id;

INSERT INTO main.items (item_id, title)
SELECT
    item_id,
    title
FROM _logged_titles
ANTI JOIN main.items USING (item_id)
ORDER BY position;

INSERT INTO _recsql_kept.logged_titles
SELECT
    item_id,
    title,
    only_user_id
FROM _logged_titles;

-- name: delete_orphaned_item_data
-- Removes the item data that came only from deleted rows: a title, a row of `items` with no other
-- value, and a row of `delisted_items`. $users are the users whose rows have just been deleted.
CREATE OR REPLACE TEMP TABLE _orphaned_titles AS
SELECT * FROM _recsql_kept.logged_titles
WHERE
    only_user_id IN $users
    OR item_id NOT IN (SELECT remaining.item_id FROM ${source} AS remaining);

DELETE FROM main.items USING _orphaned_titles AS orphaned
WHERE items.item_id = orphaned.item_id AND items.title = orphaned.title AND ${has_only_a_title};

UPDATE main.items SET title = NULL
FROM _orphaned_titles AS orphaned
WHERE items.item_id = orphaned.item_id AND items.title = orphaned.title;

DELETE FROM _recsql_kept.logged_titles
WHERE item_id IN (SELECT _orphaned_titles.item_id FROM _orphaned_titles);

DELETE FROM _recsql_kept.delisted_items
WHERE is_from_log AND item_id NOT IN (SELECT remaining.item_id FROM ${source} AS remaining);

SELECT count(*) AS title_count FROM _orphaned_titles;
