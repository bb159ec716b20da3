-- Builds and updates the users' clusters.

-- name: assign_clusters
-- Puts the users in `relation` into the cluster whose centroid is nearest.
DELETE FROM _recsql.user_clusters
WHERE id IN (SELECT stale.user_id FROM query_table($relation) AS stale);

INSERT INTO _recsql.user_clusters
WITH stale_user_ratings AS (
    SELECT * FROM _recsql.interactions
    WHERE user_id IN (SELECT stale.user_id FROM query_table($relation) AS stale)
)

SELECT * FROM _recsql.nearest_cluster('stale_user_ratings', 'stored');
