-- dev and card between each item in `row_items` and each in `column_items`. The ratings of the
-- latter are read from `column_ratings`. Any further column of `column_items` is passed through.
CREATE OR REPLACE MACRO _recsql.deviations_between(row_items, column_items, column_ratings) AS TABLE
    WITH row_entries AS (
        SELECT rater.* FROM _recsql.centred_ratings('_recsql.interactions', 'stored') AS rater
        INNER JOIN query_table(row_items) AS requested ON rater.item_id = requested.item_id
    ),

    column_entries AS (
        SELECT
            requested.*,
            -- Needs both inputs, which fixes the order of the joins: see pair_user_ratings.sql.
            CASE WHEN requested.item_id IS NOT NULL THEN rater.user_id END AS user_id,
            rater.rating
        FROM query_table(column_ratings) AS rater
        INNER JOIN query_table(column_items) AS requested ON rater.item_id = requested.item_id
    ),

    co_ratings AS (
        SELECT
            row_entries.item_id,
            column_entries.item_id AS other_item_id,
            column_entries.* EXCLUDE (item_id, user_id, rating),
            row_entries.rating - column_entries.rating AS difference,
            sign(row_entries.centred) + sign(_recsql.centre_rating(
                column_entries.rating, row_entries.mean, row_entries.tolerance
            )) AS sign_sum
        FROM row_entries
        INNER JOIN column_entries ON _recsql.hot_key(row_entries.user_id) = column_entries.user_id
    ),

    live_sums AS (
        SELECT * FROM _recsql.sum_pairs('co_ratings')
        WHERE item_id <> other_item_id
    )

    SELECT * FROM _recsql.average_pairs('live_sums');
