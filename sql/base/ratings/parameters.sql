-- One row: mu = sum(r) / n over all ratings, the scale, and the settings that formulas read.
-- Unless it is set, the scale is min(r) to max(r), or 1 to 5 if n < 100 and 1 <= r <= 5 for all r.
CREATE OR REPLACE TABLE _recsql.parameters AS
WITH default_scale AS (
    SELECT
        $feedback <> 'implicit' AND sum(ratings) < 100 AND min(lowest) >= 1 AND max(highest) <= 5
            AS applies
    FROM _recsql.item_totals
)

SELECT
    sum(total) / sum(ratings) AS mu,
    coalesce(CAST($scale AS DOUBLE[])[1], min(CASE WHEN applies THEN 1 ELSE lowest END)) AS low,
    coalesce(CAST($scale AS DOUBLE[])[2], max(CASE WHEN applies THEN 5 ELSE highest END)) AS high,
    coalesce(sum(ratings), 0) AS ratings,
    count(*) AS items,
    (SELECT count(*) FROM _recsql.user_totals) AS users,
    -- On sparse data an item of average popularity must still qualify.
    least($min_ratings, floor(avg(ratings))) AS min_ratings,
    exists(SELECT * FROM _recsql_kept.training) AS is_trained,
    $feedback = 'implicit' AS is_implicit,
    CAST($damping AS DOUBLE) AS damping,
    CAST($shrinkage AS DOUBLE) AS shrinkage,
    CAST($popularity_penalty AS DOUBLE) AS popularity_penalty
FROM _recsql.item_totals
CROSS JOIN default_scale;
