-- The `n` users or items most similar to the one with the id `id`.

-- name: by_ratings
-- By the neighbour weight between rating vectors.
WITH target_vector AS (
    SELECT * FROM _recsql.${side}_rating_vectors
    WHERE id = _recsql.${side}_key($id)
),

target_similarities AS (
    SELECT * FROM _recsql.similarity(
        'target_vector', '_recsql.${side}_totals', '_recsql.${side}_rating_vectors',
        '_recsql.${side}_totals'
    )
)

SELECT
    CAST(weights.other_id AS VARCHAR) AS ${side}_id,
    titles.title,
    weights.similarity,
    weights.common,
    weights.weight
FROM _recsql.neighbour_weights('target_similarities', $similarity) AS weights
LEFT JOIN _recsql.titles('main.items') AS titles
    ON '${side}' = 'item' AND CAST(weights.other_id AS VARCHAR) = titles.item_id
ANTI JOIN query_table($item_filters) AS item_filter
    ON CAST(weights.other_id AS VARCHAR) = CAST(item_filter.id AS VARCHAR) AND item_filter.is_hidden
ORDER BY
    weights.rounded_similarity DESC,
    _recsql.id_sort_key(weights.other_id, ${numeric_ids}) ASC,
    weights.other_id ASC
LIMIT $n;

-- name: by_content
-- By the cosine between item feature vectors.
WITH target_vector AS (
    SELECT * FROM _recsql.item_features
    WHERE id = _recsql.item_key($id)
),

feature_totals AS MATERIALIZED (
    SELECT * FROM _recsql.totals('_recsql.item_features')
)

SELECT
    CAST(target_similarities.other_id AS VARCHAR) AS item_id,
    titles.title,
    target_similarities.cosine AS similarity,
    target_similarities.common,
    target_similarities.cosine AS weight
FROM
    _recsql.similarity(
        'target_vector', 'feature_totals', '_recsql.item_features', 'feature_totals'
    ) AS target_similarities
LEFT JOIN _recsql.titles('main.items') AS titles
    ON CAST(target_similarities.other_id AS VARCHAR) = titles.item_id
ANTI JOIN query_table($item_filters) AS item_filter
    ON target_similarities.other_id = item_filter.id AND item_filter.is_hidden
ORDER BY
    round(target_similarities.cosine, 12) DESC,
    _recsql.id_sort_key(target_similarities.other_id, ${numeric_ids}) ASC,
    target_similarities.other_id ASC
LIMIT $n;

-- name: by_weights
-- By the item weights from item `id`. `common` is the number of users who have both items.
WITH top_related AS MATERIALIZED (
    SELECT * FROM _recsql.rank_related_items($item_filters)
    WHERE item_id = _recsql.item_key($id) AND rank <= $n
),

common_users AS (
    SELECT
        item_id,
        count(*) AS common
    FROM _recsql.interactions
    WHERE
        item_id IN (SELECT top_related.other_item_id FROM top_related)
        AND user_id IN (
            SELECT target.user_id FROM _recsql.interactions AS target
            WHERE target.item_id = _recsql.item_key($id)
        )
    GROUP BY item_id
)

SELECT
    CAST(top_related.other_item_id AS VARCHAR) AS item_id,
    titles.title,
    top_related.score AS similarity,
    coalesce(common_users.common, 0) AS common,
    top_related.score AS weight
FROM top_related
LEFT JOIN common_users ON top_related.other_item_id = common_users.item_id
LEFT JOIN _recsql.titles('main.items') AS titles
    ON CAST(top_related.other_item_id AS VARCHAR) = titles.item_id
ORDER BY top_related.rank;

-- name: all_by_weights
SELECT
    CAST(related.item_id AS VARCHAR) AS item_id,
    titles.title,
    related.rank,
    CAST(related.other_item_id AS VARCHAR) AS other_item_id,
    other.title AS other_title,
    related.score AS similarity
FROM _recsql.rank_related_items($item_filters) AS related
LEFT JOIN _recsql.titles('main.items') AS titles
    ON CAST(related.item_id AS VARCHAR) = titles.item_id
LEFT JOIN _recsql.titles('main.items') AS other
    ON CAST(related.other_item_id AS VARCHAR) = other.item_id
WHERE related.rank <= $n
ORDER BY related.item_id, related.rank;
