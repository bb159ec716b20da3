-- Finds the pairs on which `ratings` differs from the ratings that the models were built from.

-- name: find_edited_users
-- The users whose per-user checksum has changed, in slices of about $slice_size rating versions.
CREATE OR REPLACE TEMP TABLE _edited_users AS
SELECT
    user_id,
    (sum(count(*)) OVER (ORDER BY user_id) - count(*)) // $slice_size AS slice_index
FROM _recsql.rating_versions(NULL, NULL)
GROUP BY user_id
HAVING sum(_recsql.fingerprint(user_id, item_id, rating) * if(is_present, 1, -1)) <> 0;

-- name: compare_versions
-- The edits of $users or, if $slice_index is not NULL, of that slice of `_edited_users`.
-- A NULL rating is a deletion, and a NULL old_rating an insertion.
CREATE OR REPLACE TEMP TABLE ${into} AS
WITH user_versions AS (
    SELECT * FROM _recsql.rating_versions(
        CAST($users AS VARCHAR[]),
        list_transform(CAST($users AS VARCHAR[]), LAMBDA raw_id: _recsql.user_key(raw_id))
    )
),

slice_versions AS (
    SELECT versions.* FROM _recsql.rating_versions(NULL, NULL) AS versions
    SEMI JOIN _edited_users
        ON versions.user_id = _edited_users.user_id AND slice_index = $slice_index
),

pairs AS (
    SELECT
        user_id AS raw_user_id,
        item_id AS raw_item_id,
        max(CASE WHEN is_present THEN rating END) AS new_rating,
        max(CASE WHEN NOT is_present THEN rating END) AS old_rating,
        count(CASE WHEN is_present THEN rating END) AS row_count
    FROM query_table(CASE WHEN $slice_index IS NULL THEN 'user_versions' ELSE 'slice_versions' END)
    GROUP BY user_id, item_id
)

SELECT
    * RENAME (new_rating AS rating),
    _recsql.user_key(raw_user_id) AS user_id,
    _recsql.item_key(raw_item_id) AS item_id
FROM pairs
WHERE row_count > 1 OR new_rating IS DISTINCT FROM old_rating;
