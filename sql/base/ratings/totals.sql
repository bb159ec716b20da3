-- For each user or item: ratings = n, total = sum(r), norm = sqrt(sum(r^2)), mean = total / n.
-- `tolerance` bounds the rounding error of the mean: see centre_rating.sql.
CREATE OR REPLACE MACRO _recsql.totals(vectors) AS TABLE
    SELECT
        id,
        count(*) AS ratings,
        sum(rating) AS total,
        sqrt(sum(rating * rating)) AS norm,
        min(rating) AS lowest,
        max(rating) AS highest,
        sum(rating) / count(*) AS mean,
        1e-12 * greatest(-min(rating), max(rating)) AS tolerance
    FROM query_table(vectors)
    GROUP BY id;
