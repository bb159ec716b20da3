-- The lists of one user or a few users, and the non-personalised top list.

-- name: top_items
-- The first `n` items that are not hidden. `score_relation` is overall_scores or trending_scores.
WITH overall_scores AS (
    SELECT * FROM _recsql.popularity_scores('_recsql.interactions')
),

-- A rating above the middle of the scale counts as an event.
positive_rating_events AS (
    SELECT
        ratings.user_id,
        ratings.item_id,
        '' AS event,
        1 AS quantity,
        ratings.rated_at AS occurred_at
    FROM main.ratings
    CROSS JOIN _recsql.parameters
    WHERE _recsql.normalize_rating(ratings.rating, parameters.low, parameters.high) > 0.5
),

positive_rating_statistics AS (
    SELECT * FROM _recsql.compute_log_statistics('positive_rating_events')
),

rating_trends AS (
    SELECT * FROM _recsql.compute_trends('positive_rating_events', 'positive_rating_statistics')
),

trending_scores AS (
    SELECT overall_scores.* REPLACE (coalesce(trends.share, 0) AS score) FROM overall_scores
    LEFT JOIN query_table($trends) AS trends ON overall_scores.item_id = trends.id
)

SELECT
    top.rank,
    CAST(top.item_id AS VARCHAR) AS item_id,
    titles.title,
    top.score,
    top.ratings,
    top.positive_share
FROM _recsql.rank_items($score_relation, $item_filters) AS top
LEFT JOIN _recsql.titles('main.items') AS titles ON CAST(top.item_id AS VARCHAR) = titles.item_id
ORDER BY top.rank
LIMIT $n;

-- name: for_user
-- The list of one stored or anonymous user.
WITH single_user AS NOT MATERIALIZED (
    SELECT _recsql.user_key($user) AS user_id
)

SELECT * REPLACE (CAST($label AS VARCHAR) AS user_id)
FROM
    _recsql.recommendation_output(
        $ranking, $method, 'single_user', 1, $user_history, $plan, $item_filters, $max_per_group,
        $n, $use_backfill, 'main.items'
    )
ORDER BY rank;

-- name: for_each_user
-- The lists of those `users` whose ids fit the user id type.
WITH query_users AS MATERIALIZED (
    SELECT _recsql.user_key(id_text) AS user_id
    FROM unnest(CAST($users AS VARCHAR[])) AS requested (id_text)
    WHERE _recsql.user_key(id_text) IS NOT NULL
)

SELECT * REPLACE (CAST(user_id AS VARCHAR) AS user_id)
FROM
    _recsql.recommendation_output(
        $ranking, $method, 'query_users', $user_count, $user_history, $plan, $item_filters,
        $max_per_group, $n, $use_backfill, 'main.items'
    )
ORDER BY rank;
