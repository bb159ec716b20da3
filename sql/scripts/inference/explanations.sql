-- The contributions to a prediction, and to a ranking score.

-- name: prediction_terms
-- The contributions to one unclipped prediction: the offset, and weight * estimate / sum(weight)
-- for each prediction term. If the method has no terms, the three terms of the baseline.
WITH single_pair AS NOT MATERIALIZED (
    SELECT
        _recsql.user_key($user) AS user_id,
        _recsql.item_key($item) AS item_id
),

pair_terms AS MATERIALIZED (
    SELECT * FROM _recsql.prediction_terms($method, 'plain', 'single_pair', $user_history, $plan)
),

contributions AS (
    SELECT
        unnest(['global mean', 'user bias', 'item bias']) AS kind,
        unnest([mu, user_bias, item_bias]) AS contribution,
        generate_subscripts([1, 2, 3], 1) AS position
    FROM _recsql.baselines('single_pair', $user_history, $plan)
    WHERE NOT EXISTS (SELECT * FROM pair_terms)
    UNION ALL BY NAME
    SELECT
        $offset_label AS kind,
        min(prediction_offset) AS contribution,
        0 AS position
    FROM pair_terms
    HAVING min(prediction_offset) <> 0
    UNION ALL BY NAME
    SELECT
        $term_label AS kind,
        CAST(source_id AS VARCHAR) AS id,
        rating,
        CAST(weight AS DOUBLE) AS weight,
        estimate,
        weight * estimate / sum(weight) OVER () AS contribution
    FROM pair_terms
)

SELECT
    contributions.kind,
    contributions.id,
    titles.title,
    contributions.rating,
    contributions.weight,
    contributions.estimate,
    contributions.contribution
FROM contributions
LEFT JOIN
    _recsql.titles('main.items') AS titles
    ON contributions.kind = 'item' AND contributions.id = titles.item_id
ORDER BY
    contributions.position ASC NULLS LAST,
    round(abs(contributions.contribution), 12) DESC,
    contributions.id ASC;

-- name: ranking_terms
-- The terms of one ranking score. The empty SELECT adds the columns that a ranker may omit.
WITH single_user AS NOT MATERIALIZED (
    SELECT _recsql.user_key($user) AS user_id
),

contributions AS (
    SELECT * FROM _recsql.ranker_output($ranking, 'single_user', $user_history, $plan, 'terms')
    WHERE item_id = _recsql.item_key($item)
    UNION ALL BY NAME
    SELECT
        NULL AS source_id,
        NULL AS rating,
        NULL AS weight,
        NULL AS peers
    WHERE FALSE
)

SELECT
    contributions.kind,
    CAST(contributions.source_id AS VARCHAR) AS id,
    titles.title,
    contributions.rating,
    contributions.peers,
    contributions.score AS contribution,
    contributions.weight
FROM contributions
LEFT JOIN
    _recsql.titles('main.items') AS titles
    ON CAST(contributions.source_id AS VARCHAR) = titles.item_id
ORDER BY round(contribution, 12) DESC, id ASC;
