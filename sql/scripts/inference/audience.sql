-- The audience of an item: the users with the highest scores for it, among those who have not seen
-- it.

-- name: create_table
CREATE OR REPLACE TEMP TABLE _audience (user_id ${user_type}, score DOUBLE, sort_score DOUBLE);

-- name: collect_events
-- The events that item-ridge's score of `item` depends on: those of the item itself, and those of
-- the items that have a weight for it.
CREATE OR REPLACE TEMP TABLE _audience_events AS
SELECT * FROM main.events
WHERE
    item_id IN (
        SELECT CAST(weights.item_id AS VARCHAR) FROM _recsql.item_weights AS weights
        WHERE weights.other_item_id = _recsql.item_key($item)
        UNION ALL
        SELECT $item
    );

-- name: insert_scores
-- The scores of `query_users`. Scoring one item by item weights is cheap, so it needs no batches.
INSERT INTO _audience
WITH all_known_users AS (
    SELECT id AS user_id FROM _recsql.user_totals
),

users_with_history AS (
    SELECT DISTINCT user_id FROM query_table($user_history)
)

SELECT
    candidate.user_id,
    candidate.score,
    candidate.sort_score
FROM _recsql.unseen_candidates($ranking, $query_users, $user_history, $plan) AS candidate
WHERE candidate.item_id = _recsql.item_key($item);

-- name: select_top_users
WITH top_users AS (
    SELECT
        *,
        (-round(sort_score, 11), _recsql.id_sort_key(user_id, ${numeric_users}), user_id)
            AS sort_key
    FROM _audience
    ORDER BY sort_key
    LIMIT $n
)

SELECT
    row_number() OVER (ORDER BY sort_key) AS rank,
    CAST(user_id AS VARCHAR) AS user_id,
    score
FROM top_users
ORDER BY rank;
