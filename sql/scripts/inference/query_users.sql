-- The history of the user of a request.

-- name: create_anonymous_history
-- The anonymous user's given ratings, with the columns of a stored user's history.
CREATE OR REPLACE TEMP TABLE _anonymous_user_history AS
WITH given AS (
    SELECT
        unnest($items) AS item_id,
        unnest($ratings) AS rating
),

typed_given_ratings AS (
    SELECT
        _recsql.user_key($user) AS user_id,
        _recsql.item_key(item_id) AS item_id,
        CAST(rating AS DOUBLE) AS rating
    FROM given
)

SELECT * FROM _recsql.given_interactions('typed_given_ratings');
