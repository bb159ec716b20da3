-- Each user's cluster, initialised from a hash of the id and then refined by k-means.
CREATE OR REPLACE TABLE _recsql.user_clusters AS
SELECT
    id,
    CAST(md5_number_lower(CAST(id AS VARCHAR)) % $clusters AS INTEGER) AS cluster
FROM _recsql.user_totals;
