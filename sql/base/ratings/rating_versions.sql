-- Each rating as it is in `ratings` now (`is_present`), and as the models were built from it. The
-- parameters list the same users as text and as typed ids; NULL selects all users.
CREATE OR REPLACE MACRO _recsql.rating_versions(text_user_ids, typed_user_ids) AS TABLE
    SELECT
        user_id,
        item_id,
        rating,
        TRUE AS is_present
    FROM _recsql.current_ratings()
    WHERE text_user_ids IS NULL OR user_id IN text_user_ids
    UNION ALL
    SELECT
        cast(interactions.user_id AS VARCHAR) AS user_id,
        cast(interactions.item_id AS VARCHAR) AS item_id,
        interactions.rating,
        FALSE AS is_present
    FROM _recsql.interactions
    WHERE typed_user_ids IS NULL OR interactions.user_id IN typed_user_ids;
