-- Finds the (user, item) pairs that occur more than once.

-- name: create_hash_table
CREATE OR REPLACE TEMP TABLE _duplicate_hashes (pair UBIGINT);

-- name: insert_duplicate_hashes
-- Grouping by a hash needs far less memory than grouping by two ids, and collisions are rare.
INSERT INTO _duplicate_hashes
SELECT hash(user_id, item_id) AS pair
FROM query_table($relation)
WHERE hash(user_id, item_id) % CAST($slice_count AS UBIGINT) = CAST($slice_index AS UBIGINT)
GROUP BY pair
HAVING count(*) > 1;

-- name: find_first_duplicate
-- Groups by the ids themselves, which excludes hash collisions.
SELECT
    user_id,
    item_id,
    count(*) AS row_count
FROM main.ratings
SEMI JOIN _duplicate_hashes ON hash(user_id, item_id) = _duplicate_hashes.pair
GROUP BY user_id, item_id
HAVING count(*) > 1
ORDER BY user_id, item_id
LIMIT 1;
