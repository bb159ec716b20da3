-- Each user's three best films since 2000.
{{ config(materialized='table') }}

SELECT scores.user_id, scores.item_id, items.title, scores.score
FROM {{ source('recsql', 'recommendation_scores') }} AS scores
INNER JOIN {{ source('recsql', 'items') }} AS items
    ON CAST(scores.item_id AS VARCHAR) = items.item_id
WHERE items.year >= 2000
QUALIFY row_number() OVER (PARTITION BY scores.user_id ORDER BY scores.score DESC, scores.item_id) <= 3
