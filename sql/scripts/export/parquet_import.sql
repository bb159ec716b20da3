-- Reads the Parquet layout into the file.

-- name: import_source
-- Replaces the ratings, or the events, with those in a Parquet directory.
DELETE FROM ${source};

INSERT INTO ${source} BY NAME
SELECT * FROM read_parquet($files, hive_partitioning = FALSE);

-- name: import_removals
-- Adds a directory's delisted items, or its tombstones, to those in the file.
INSERT INTO ${table}
SELECT * FROM read_parquet($files, hive_partitioning = FALSE)
EXCEPT
SELECT * FROM ${table};

-- name: import_pair_sums
-- pair_sums from deviations that were computed elsewhere: diff = dev * card.
INSERT INTO _recsql.pair_sums
WITH typed_deviations AS (
    SELECT
        * REPLACE (
            _recsql.item_key(item_id) AS item_id, _recsql.item_key(other_item_id) AS other_item_id
        )
    FROM read_parquet($deviations, hive_partitioning = FALSE)
)

SELECT
    item_id,
    other_item_id,
    card,
    dev * card AS diff,
    like_card,
    coalesce(like_dev * like_card, 0) AS like_diff,
    dislike_card,
    coalesce(dislike_dev * dislike_card, 0) AS dislike_diff
FROM typed_deviations
WHERE item_id < other_item_id
-- The same order as a local build of pair_sums, in which a filter on either id is fast.
ORDER BY (dense_rank() OVER (ORDER BY item_id) - 1) // 256, other_item_id, item_id;

SELECT coalesce(sum(card), 0) AS card_sum FROM _recsql.pair_sums;

-- name: import_recommendations
-- Saves lists that were computed elsewhere, with this file's titles.
INSERT INTO main.recommendations BY NAME
SELECT
    lists.*,
    titles.title
FROM read_parquet($recommendations, hive_partitioning = FALSE) AS lists
LEFT JOIN _recsql.titles('main.items') AS titles ON CAST(lists.item_id AS VARCHAR) = titles.item_id
ORDER BY lists.user_id, lists.rank;

-- name: import_weights
-- Reads item weights into the temporary table that a fit would fill, and counts the invalid rows.
CREATE OR REPLACE TEMP TABLE _new_${weights} AS
SELECT
    _recsql.item_key(item_id) AS item_id,
    _recsql.item_key(other_item_id) AS other_item_id,
    weight
FROM read_parquet($files, hive_partitioning = FALSE);

SELECT count(*) AS invalid_count FROM _new_${weights}
WHERE
    (
        isfinite(weight)
        AND item_id IN (SELECT item_totals.id FROM _recsql.item_totals)
        AND other_item_id IN (SELECT item_totals.id FROM _recsql.item_totals)
    ) IS NOT TRUE;

-- name: import_hyperparameters
CREATE OR REPLACE TEMP TABLE _new_hyperparameters AS
SELECT
    replace(purpose, 'visitors', 'anonymous') AS list_plan,
    half_life,
    remainder AS decay_floor,
    habit AS repeat_weight,
    trend AS lift_exponent
FROM read_parquet($files, hive_partitioning = FALSE);
