-- cluster(x) = the c with the highest sum of (r(x,i) - mean(x)) * centroid(c,i): k-means by cosine.
CREATE OR REPLACE MACRO _recsql.nearest_cluster(user_history, plan) AS TABLE
    WITH affinities AS (
        SELECT
            history.user_id,
            coalesce(centroids.cluster, 0) AS cluster,
            round(coalesce(sum(history.centred * centroids.value), 0), 9) AS affinity
        FROM _recsql.centred_ratings(user_history, plan) AS history
        LEFT JOIN _recsql.centroids ON history.item_id = centroids.item_id
        GROUP BY history.user_id, centroids.cluster
    )

    SELECT
        user_id AS id,
        cluster
    FROM affinities
    QUALIFY row_number() OVER (PARTITION BY user_id ORDER BY affinity DESC, cluster ASC) = 1;
