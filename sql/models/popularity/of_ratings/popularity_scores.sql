-- The lower bound of the 95% Wilson interval for an item's share p of positive ratings, of n:
--     (p + z^2 / 2n - z * sqrt(p (1 - p) / n + z^2 / 4n^2)) / (1 + z^2 / n), with z = 1.96.
-- Positive means above the middle of the scale. Short lists are backfilled by the same score.
CREATE OR REPLACE MACRO _recsql.popularity_scores(user_history) AS TABLE
    WITH shares AS (
        SELECT
            history.item_id,
            count(*) AS n,
            count_if(
                _recsql.normalize_rating(history.rating, parameters.low, parameters.high)
                > 0.5 + 1e-12
            ) / count(*) AS p,
            CAST(1.96 AS DOUBLE) AS z
        FROM query_table(user_history) AS history
        CROSS JOIN _recsql.parameters
        GROUP BY history.item_id
    ),

    bounds AS (
        SELECT
            *,
            CASE
                WHEN p = 0 THEN 0
                ELSE
                    (p + z * z / (2 * n) - z * sqrt(p * (1 - p) / n + z * z / (4 * n * n)))
                    / (1 + z * z / n)
            END AS bound
        FROM shares
    )

    SELECT
        item_id,
        bound AS score,
        n AS ratings,
        p AS positive_share,
        bound AS backfill_score
    FROM bounds;
