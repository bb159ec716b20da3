-- slope_one_weighted.sql with its sums swapped, which needs no table of item pairs and is far less
-- work for many items of one user. For each user v who rated j, let n be the number of other items
-- that x and v share, and d the sum of r(x,i) - r(v,i) over them. Then
--     p(x,j) = sum(n * r(v,j) + d) / sum(n)
-- `support` counts the distinct shared items by a bitset, with 63 items in each word.
-- @equals slope-one-weighted
-- @form factorised
CREATE OR REPLACE MACRO _recsql.slope_one_weighted_factorised(pairs, user_history, plan) AS TABLE
    WITH numbered AS (
        SELECT
            history.*,
            row_number() OVER (PARTITION BY history.user_id ORDER BY history.item_id) AS number
        FROM query_table(user_history) AS history
        INNER JOIN _recsql.requested_users(pairs, plan) AS query_user
            ON history.user_id = query_user.user_id
    ),

    with_bits AS NOT MATERIALIZED (
        SELECT
            *,
            number // 63 AS word,
            CAST(1 AS BIGINT) << (number % 63) AS item_bit
        FROM numbered
    ),

    shared AS (
        SELECT
            with_bits.user_id,
            rater.user_id AS peer_id,
            with_bits.word,
            count(*) AS n,
            sum(with_bits.rating - rater.rating) AS d,
            bit_or(with_bits.item_bit) AS item_bits
        FROM _recsql.interactions AS rater
        INNER JOIN with_bits ON rater.item_id = with_bits.item_id
        GROUP BY with_bits.user_id, rater.user_id, with_bits.word
    ),

    raters AS (
        SELECT
            requested.user_id,
            requested.item_id,
            -- Needs both inputs, which fixes the order of the joins: see pair_user_ratings.sql.
            CASE WHEN requested.user_id IS NOT NULL THEN rater.user_id END AS peer_id,
            rater.rating
        FROM _recsql.interactions AS rater
        INNER JOIN query_table(pairs) AS requested ON rater.item_id = requested.item_id
    ),

    pair_terms AS (
        SELECT
            shared.*,
            raters.item_id,
            raters.rating
        FROM raters
        INNER JOIN shared ON raters.user_id = shared.user_id AND raters.peer_id = shared.peer_id
    ),

    -- Does not join `pairs`, so each id column has one source to which a filter is pushed down.
    all_pair_terms AS (
        SELECT
            shared.*,
            rater.item_id,
            rater.rating
        FROM shared
        INNER JOIN _recsql.interactions AS rater ON shared.peer_id = rater.user_id
    ),

    by_word AS (
        SELECT
            user_id,
            item_id,
            word,
            sum(n * rating + d) AS total,
            sum(n) AS weight,
            bit_count(bit_or(item_bits)) AS item_count,
            count(*) AS peer_count
        FROM query_table(CASE plan WHEN 'by_user' THEN 'all_pair_terms' ELSE 'pair_terms' END)
        GROUP BY user_id, item_id, word
    ),

    -- If x has rated j, every rater of j shares j too, and that term must be subtracted.
    sums AS (
        SELECT
            by_word.user_id,
            by_word.item_id,
            sum(by_word.total - coalesce(by_word.peer_count * own_rating.rating, 0)) AS total,
            sum(
                by_word.weight - by_word.peer_count * CAST(own_rating.rating IS NOT NULL AS INTEGER)
            ) AS weight,
            CAST(sum(by_word.item_count) - count(own_rating.rating) AS BIGINT) AS support
        FROM by_word
        LEFT JOIN with_bits AS own_rating USING (user_id, item_id, word)
        GROUP BY by_word.user_id, by_word.item_id
    )

    SELECT
        user_id,
        item_id,
        0 AS prediction_offset,
        1 AS weight,
        total / sums.weight AS estimate,
        support
    FROM sums
    WHERE sums.weight > 0;
