-- The checks that precede a rebuild, and the metadata that it records.

-- name: find_out_of_scale
-- The first row of `ratings` whose rating is outside $scale.
SELECT
    user_id,
    item_id,
    rating
FROM main.ratings
WHERE rating NOT BETWEEN list_min($scale) AND list_max($scale)
ORDER BY ALL
LIMIT 1;

-- name: classify_ids
-- The most general id type, by `_recsql.classify_id`, among the users and among the items.
WITH user_ids AS (
    SELECT DISTINCT user_id AS id FROM query_table($source)
),

item_ids AS (
    SELECT item_id AS id FROM query_table($source)
    UNION
    SELECT item_id AS id FROM main.items
)

SELECT
    (SELECT coalesce(max(_recsql.classify_id(id)), 1) FROM user_ids) AS user_id_type,
    (SELECT coalesce(max(_recsql.classify_id(id)), 1) FROM item_ids) AS item_id_type;

-- name: compute_checksum
-- A checksum of a table and its name. Unlike hash(), MD5 is the same in every DuckDB release.
SELECT
    md5_number_lower($name)
    + coalesce(sum(md5_number_lower(CAST(whole_row AS VARCHAR))), 0) AS checksum
FROM query_table($name) AS whole_row;

-- name: record_build
-- One row: the hash of the SQL that built the derived tables, their layout, each model's config
-- key, the checksums of `items` and `ratings`, and the number of edits applied since the build.
CREATE TABLE _recsql.build AS
SELECT
    $sql_hash AS sql_hash,
    $identity AS identity,
    $user_id_type AS user_id_type,
    $item_id_type AS item_id_type,
    $variants AS variants,
    $config_keys AS config_keys,
    CAST($items_checksum AS HUGEINT) AS items_checksum,
    CAST(0 AS BIGINT) AS edits,
    coalesce(sum(_recsql.fingerprint(user_id, item_id, rating)), 0) AS fingerprint
FROM _recsql.current_ratings()
WHERE $feedback = 'ratings';
