-- The ranking quality of the lists, measured against the relevant items of `_test`.

-- name: sample_users
-- The relevant test pairs that a list may contain, and a seeded sample of the users who have one.
-- By default a rating is relevant in the top quarter of the scale: 4 or more on 1 to 5.
CREATE OR REPLACE TEMP TABLE _relevant_pairs AS
WITH all_known_users AS (
    SELECT id AS user_id FROM _recsql.user_totals
),

above_threshold AS (
    SELECT
        _recsql.user_key(_test.user_id) AS user_id,
        _recsql.item_key(_test.item_id) AS item_id
    FROM _test
    CROSS JOIN _recsql.parameters
    WHERE _test.rating >= coalesce($relevance_threshold, low + 0.75 * (high - low))
)

SELECT above_threshold.* FROM above_threshold
ANTI JOIN _recsql.seen_items('all_known_users', $user_history, $plan) USING (user_id, item_id);

CREATE OR REPLACE TEMP TABLE _evaluation_users AS
SELECT id FROM _recsql.user_totals
WHERE id IN (SELECT user_id FROM _relevant_pairs)
ORDER BY hash(hash($seed, CAST(id AS VARCHAR)))
LIMIT $user_count;

-- name: measure_ranking_quality
-- Means over users, for lists of n: precision = hits / n; recall = hits / relevant items;
-- ndcg = sum(1 / log2(rank + 1)) over the hits, divided by that sum for an ideal list.
WITH relevant_counts AS (
    SELECT
        user_id,
        count(*) AS relevant_count
    FROM _relevant_pairs
    INNER JOIN _evaluation_users ON _relevant_pairs.user_id = _evaluation_users.id
    GROUP BY user_id
),

hits AS (
    SELECT
        user_id,
        rank
    FROM _top_n
    INNER JOIN _relevant_pairs USING (user_id, item_id)
),

gains AS (
    SELECT
        user_id,
        count(hits.rank) AS hit_count,
        min(relevant_counts.relevant_count) AS relevant_count,
        coalesce(sum(1 / log2(hits.rank + 1)), 0) AS dcg
    FROM relevant_counts
    LEFT JOIN hits USING (user_id)
    GROUP BY user_id
)

SELECT
    avg(hit_count / $n) AS precision,
    avg(hit_count / relevant_count) AS recall,
    avg(dcg / list_sum(list_transform(range(least(relevant_count, $n)), LAMBDA r: 1 / log2(r + 2))))
        AS ndcg,
    count(*) AS ranked_users
FROM gains;
