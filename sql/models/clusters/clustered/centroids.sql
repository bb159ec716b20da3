-- centroid(c,i) = the sum of r(x,i) - mean(x) over the users x in cluster c, scaled to length 1.
CREATE OR REPLACE TABLE _recsql.centroids AS
WITH cluster_sums AS (
    SELECT
        user_clusters.cluster,
        history.item_id,
        sum(history.centred) AS total
    FROM _recsql.centred_ratings('_recsql.interactions', 'stored') AS history
    INNER JOIN _recsql.user_clusters ON history.user_id = user_clusters.id
    GROUP BY ALL
)

SELECT
    cluster,
    item_id,
    coalesce(total / nullif(sqrt(sum(total * total) OVER (PARTITION BY cluster)), 0), 0) AS value
FROM cluster_sums;
