-- Lists for many users, a batch at a time.

-- name: collect_all_users
CREATE OR REPLACE TEMP TABLE _list_users AS
SELECT
    user_id AS id,
    CAST(user_id AS VARCHAR) AS label,
    row_number() OVER (ORDER BY user_id) AS position
FROM query_table($user_history)
WHERE rating IS NOT NULL
GROUP BY user_id;

-- name: collect_staged_users
-- The distinct staged users. An id that does not fit the id type gets the anonymous user's list.
CREATE OR REPLACE TEMP TABLE _list_users AS
SELECT
    coalesce(_recsql.user_key(user_id), _recsql.user_key($anonymous_user_id)) AS id,
    user_id AS label,
    min(_staged.position) AS position
FROM _staged
GROUP BY ALL;

-- name: plan_batches
-- Splits the users in `relation` into batches of about `budget` scores. Each user costs
-- min(`width`, `fan_out` * the user's rating count) scores.
CREATE OR REPLACE TEMP TABLE _batched_users AS
WITH costs AS (
    SELECT DISTINCT
        requested.id,
        least($width, coalesce(user_totals.ratings, 1) * $fan_out) AS cost
    FROM query_table($relation) AS requested
    LEFT JOIN _recsql.user_totals ON requested.id = user_totals.id
)

SELECT
    id AS user_id,
    sum(cost) OVER (ORDER BY id) // $budget AS batch
FROM costs;

SELECT DISTINCT batch FROM _batched_users
ORDER BY batch;

-- name: load_batch
-- One batch of users. A table gives the planner the row count and the range of ids.
CREATE OR REPLACE TEMP TABLE _query_users AS
SELECT user_id FROM _batched_users
WHERE batch = $batch;

-- name: create_personalized_lists
CREATE OR REPLACE TEMP TABLE _personalized_lists (
    user_id ${user_type},
    item_id ${item_type},
    score DOUBLE,
    rank BIGINT,
    source VARCHAR
);

-- name: create_candidates
-- For ranking by batched predictions: the pairs to predict, and an empty table for their scores.
CREATE OR REPLACE TEMP TABLE _unseen_pairs AS
SELECT
    _query_users.user_id,
    eligible.id AS item_id
FROM _query_users
CROSS JOIN _recsql.eligible_items($ranking) AS eligible
ANTI JOIN _recsql.seen_items('_query_users', $user_history, $plan) AS seen
    ON _query_users.user_id = seen.user_id AND eligible.id = seen.item_id;

CREATE OR REPLACE TEMP TABLE _batch_candidates (
    source VARCHAR,
    user_id ${user_type},
    item_id ${item_type},
    score DOUBLE,
    sort_score DOUBLE
);

-- name: insert_candidates
INSERT INTO _batch_candidates
SELECT
    $ranking AS source,
    *
FROM _recsql.predicted_candidates($ranking, $form, '_batch', $user_history, $plan);

-- name: rank_candidates
INSERT INTO _personalized_lists
WITH inline_candidates AS (
    SELECT * FROM _recsql.unseen_candidates($ranking, '_query_users', $user_history, $plan)
),

precomputed_candidates AS (
    SELECT * EXCLUDE (source) FROM _batch_candidates
    WHERE source = $ranking
)

SELECT * FROM _recsql.personalized_top_n(
    $ranking, $candidate_relation, $item_filters, $max_per_group, $n
);

-- name: backfill_lists
CREATE OR REPLACE TEMP TABLE _top_n AS
WITH ranking_lists AS MATERIALIZED (
    SELECT * FROM _personalized_lists
    WHERE source = $ranking
)

SELECT * FROM _recsql.backfill_top_n(
    'ranking_lists', '_batched_users', $user_history, $plan, $item_filters, $max_per_group, $n
);

-- name: select_output
-- The output rows: the lists in `_top_n`, with titles and the predictions in `_predictions`.
SELECT
    _list_users.label AS user_id,
    entry.rank,
    CAST(entry.item_id AS VARCHAR) AS item_id,
    titles.title,
    entry.score,
    _predictions.prediction,
    entry.source
FROM _top_n AS entry
INNER JOIN _list_users ON entry.user_id = _list_users.id
LEFT JOIN _predictions
    ON entry.user_id = _predictions.user_id AND entry.item_id = _predictions.item_id
LEFT JOIN _recsql.titles('main.items') AS titles ON CAST(entry.item_id AS VARCHAR) = titles.item_id
ORDER BY _list_users.position, entry.rank;
