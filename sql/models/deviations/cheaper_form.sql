-- The form of a method that aggregates fewer rows for `pairs` when deviations are live. The plain
-- form joins each requested item's raters to their other items. The factorised form joins each
-- query user's items to their other raters, which gives fewer rows when there are few users.
CREATE OR REPLACE MACRO _recsql.cheaper_form(pairs) AS TABLE
    WITH user_costs AS (
        SELECT coalesce(sum(item_totals.ratings), 0) AS co_ratings
        FROM _recsql.interactions
        INNER JOIN _recsql.item_totals ON interactions.item_id = item_totals.id
        WHERE
            interactions.user_id IN (SELECT requested.user_id FROM query_table(pairs) AS requested)
    ),

    item_costs AS (
        SELECT sum(ratings) AS rater_count FROM _recsql.item_totals
        WHERE id IN (SELECT requested.item_id FROM query_table(pairs) AS requested)
    ),

    pair_costs AS (
        SELECT
            sum(user_totals.ratings) AS plain_cost,
            sum(item_totals.ratings * (1 + user_totals.ratings // 63)) AS factorised_cost
        FROM query_table(pairs) AS requested
        INNER JOIN _recsql.user_totals ON requested.user_id = user_totals.id
        INNER JOIN _recsql.item_totals ON requested.item_id = item_totals.id
    ),

    rater_statistics AS (
        SELECT
            sum(ratings) AS total_ratings,
            sum(ratings * ratings) / sum(ratings) AS ratings_per_rater
        FROM _recsql.user_totals
    )

    SELECT
        co_ratings,
        CASE
            WHEN
                co_ratings + factorised_cost
                < rater_count * ratings_per_rater * least(co_ratings / total_ratings, 1)
                + plain_cost
                THEN 'factorised'
            ELSE 'plain'
        END AS form
    FROM user_costs
    CROSS JOIN item_costs
    CROSS JOIN pair_costs
    CROSS JOIN rater_statistics;
