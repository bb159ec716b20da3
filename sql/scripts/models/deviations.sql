-- Builds and updates the stored pair sums.

-- name: count_source_ratings
-- The inputs of `estimate_pair_counts`, for use before the totals are built.
CREATE OR REPLACE TEMP TABLE _user_rating_counts AS
SELECT count(*) AS ratings FROM main.ratings
GROUP BY user_id;

CREATE OR REPLACE TEMP TABLE _rated_item_ids AS
SELECT DISTINCT item_id FROM main.ratings;

-- name: estimate_pair_counts
-- `co_rating_count` is the sum of n (n - 1) / 2 over users with n ratings: the rows that a build
-- aggregates. `pairs` bounds the rows of pair_sums: the lesser of that and m (m - 1) / 2 for m
-- items.
SELECT
    coalesce(sum(ratings * (ratings - 1)), 0) / 2 AS co_rating_count,
    least(co_rating_count, (SELECT count(*) * (count(*) - 1) / 2 FROM query_table($item_table)))
        AS pairs
FROM query_table($user_table);

-- name: number_ratings
-- The ratings by item number, so that pairs are grouped by two small integers.
CREATE OR REPLACE TEMP TABLE _item_numbers AS
SELECT * FROM _recsql.item_numbers;

CREATE OR REPLACE TEMP TABLE _numbered_ratings AS
SELECT
    history.user_id,
    _item_numbers.number,
    history.rating,
    sign(history.centred) AS rating_sign
FROM _recsql.centred_ratings('_recsql.interactions', 'stored') AS history
INNER JOIN _item_numbers ON history.item_id = _item_numbers.id
ORDER BY _item_numbers.number;

SELECT count(*) AS item_count FROM _item_numbers;

-- name: add_block
-- sum_pairs for the `block_size` items from number `start`, each against every later item.
-- Unnesting a user's ratings in the block is twice as fast as joining to them row by row.
INSERT INTO ${into}
WITH block_ratings AS (
    SELECT
        user_id,
        list(number) AS numbers,
        list(rating) AS ratings,
        list(rating_sign) AS rating_signs
    FROM _numbered_ratings
    WHERE number >= $start AND number < $start + $block_size
    GROUP BY user_id
),

co_ratings AS (
    SELECT
        later.number AS other_number,
        unnest(block_ratings.numbers) AS number,
        unnest(block_ratings.ratings) - later.rating AS difference,
        unnest(block_ratings.rating_signs) + later.rating_sign AS sign_sum
    FROM _numbered_ratings AS later
    INNER JOIN block_ratings ON later.user_id = block_ratings.user_id
    WHERE later.number > $start
),

numbering AS (
    SELECT list(id ORDER BY number) AS ids FROM _item_numbers
)

SELECT
    numbering.ids[sums.number] AS item_id,
    numbering.ids[sums.other_number] AS other_item_id,
    sums.* EXCLUDE (number, other_number)
FROM _recsql.sum_pairs('co_ratings') AS sums
CROSS JOIN numbering
WHERE sums.number < sums.other_number;

-- name: snapshot_ratings
-- The edited users' ratings before the edits, each with the sign of its centred value.
CREATE OR REPLACE TEMP TABLE _old_ratings AS
SELECT
    user_id,
    item_id,
    rating,
    sign(centred) AS rating_sign,
    -1 AS delta_sign
FROM _recsql.centred_ratings('_recsql.interactions', 'stored')
WHERE user_id IN $users;

-- name: check_outlier
-- Whether a rating of this `magnitude` is an outlier. Subtracting it from a floating-point sum
-- would not restore the precision that was lost by adding it.
SELECT $magnitude > 1e4 * median(greatest(-lowest, highest)) AS is_outlier
FROM _recsql.item_totals;

-- name: find_changed_ratings
-- The edited users' ratings. One whose value or sign has changed appears with its old values
-- (`delta_sign` -1) and with its new values (+1), the sign with which its pairs are added. An
-- unchanged rating appears once, with 0.
CREATE OR REPLACE TEMP TABLE _changed_ratings AS
WITH new_ratings AS (
    SELECT
        user_id,
        item_id,
        rating,
        sign(centred) AS rating_sign,
        1 AS delta_sign
    FROM _recsql.centred_ratings('_recsql.interactions', 'stored')
    WHERE user_id IN $users
)

SELECT
    user_id,
    item_id,
    rating,
    rating_sign,
    coalesce(_old_ratings.delta_sign, 0) + coalesce(new_ratings.delta_sign, 0) AS delta_sign
FROM _old_ratings
FULL JOIN new_ratings USING (user_id, item_id, rating, rating_sign);

-- name: count_changed_pairs
-- An estimate of the number of pairs that contain a changed rating.
WITH by_user AS (
    SELECT count(nullif(delta_sign, 0)) * count(*) AS pairs
    FROM _changed_ratings
    GROUP BY user_id
)

SELECT sum(pairs) AS pairs FROM by_user;

-- name: find_deltas
-- delta = sum_pairs(after) - sum_pairs(before), over the pairs that contain a changed rating.
-- `item_position` is the position of the edited item in the pair, if only one item was edited.
CREATE OR REPLACE TEMP TABLE _deltas AS
WITH co_ratings AS (
    SELECT
        changed.delta_sign,
        least(changed.item_id, other.item_id) AS item_id,
        greatest(changed.item_id, other.item_id) AS other_item_id,
        CASE $item
            WHEN least(changed.item_id, other.item_id) THEN 'first'
            WHEN greatest(changed.item_id, other.item_id) THEN 'second'
            ELSE 'neither'
        END AS item_position,
        if(changed.item_id < other.item_id, 1, -1) * (changed.rating - other.rating)
            AS difference,
        changed.rating_sign + other.rating_sign AS sign_sum
    FROM _changed_ratings AS changed
    INNER JOIN _changed_ratings AS other ON changed.user_id = other.user_id
    WHERE changed.delta_sign <> 0 AND (
        other.delta_sign = 0
        OR (other.delta_sign = changed.delta_sign AND changed.item_id < other.item_id)
    )
)

SELECT
    item_position,
    item_id,
    other_item_id,
    sum(delta_sign * COLUMNS('card|diff'))
FROM _recsql.sum_pairs('co_ratings')
GROUP BY item_position, item_id, other_item_id;

-- name: add_deltas
-- pair_sums += delta, for the deltas of one `item_position`. The pairs with one item first, or
-- second, are found by reading only the few stored rows that contain it.
MERGE INTO _recsql.pair_sums USING (
    SELECT * EXCLUDE (item_position) FROM _deltas
    WHERE item_position = $item_position
) AS delta
    ON pair_sums.item_id = delta.item_id AND pair_sums.other_item_id = delta.other_item_id
WHEN MATCHED AND pair_sums.card + delta.card = 0 THEN DELETE
WHEN MATCHED THEN
    UPDATE
        SET
            card = pair_sums.card + delta.card,
            diff = pair_sums.diff + delta.diff,
            like_card = pair_sums.like_card + delta.like_card,
            like_diff = pair_sums.like_diff + delta.like_diff,
            dislike_card = pair_sums.dislike_card + delta.dislike_card,
            dislike_diff = pair_sums.dislike_diff + delta.dislike_diff
WHEN NOT MATCHED THEN INSERT;
