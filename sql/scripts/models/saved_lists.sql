-- Removes outdated rows from the table `recommendations`.

-- name: prune_lists
-- Deletes from the saved lists of `users`, or of all users if it is NULL, the items that the user
-- has now seen and every deleted user or item, and renumbers the ranks. Only `content` lists an
-- item with no ratings.
CREATE OR REPLACE TEMP TABLE _outdated AS
WITH saved_rows AS (
    SELECT
        *,
        _recsql.user_key(user_id) AS user_key,
        _recsql.item_key(item_id) AS item_key
    FROM main.recommendations
    WHERE $users IS NULL OR list_contains(CAST($users AS VARCHAR[]), user_id)
),

saved_list_users AS (
    SELECT DISTINCT user_key AS user_id FROM saved_rows
)

SELECT
    saved_rows.user_id,
    saved_rows.item_id
FROM saved_rows
LEFT JOIN _recsql.seen_items('saved_list_users', $user_history, $plan) AS seen
    ON saved_rows.user_key = seen.user_id AND saved_rows.item_key = seen.item_id
LEFT JOIN _recsql.user_totals ON saved_rows.user_key = user_totals.id
LEFT JOIN _recsql.item_totals ON saved_rows.item_key = item_totals.id
WHERE
    seen.item_id IS NOT NULL
    OR user_totals.id IS NULL
    OR saved_rows.item_id IN (SELECT delisted_items.item_id FROM _recsql_kept.delisted_items)
    OR (item_totals.id IS NULL AND NOT (
        saved_rows.source IS NOT DISTINCT FROM 'content'
        AND EXISTS (
            SELECT * FROM main.items
            WHERE items.item_id = saved_rows.item_id
        )
    ));

DELETE FROM main.recommendations USING _outdated
WHERE recommendations.user_id = _outdated.user_id AND recommendations.item_id = _outdated.item_id;

UPDATE main.recommendations SET rank = renumbered.rank
FROM (
    SELECT
        rowid,
        row_number() OVER (PARTITION BY user_id ORDER BY rank) AS rank
    FROM main.recommendations
    WHERE user_id IN (SELECT _outdated.user_id FROM _outdated)
) AS renumbered
WHERE recommendations.rowid = renumbered.rowid;

DROP TABLE _outdated;
