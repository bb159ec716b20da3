-- The latest row of `writes` for each (user_id, item_id): the greatest `rated_at`, with NULL as the
-- earliest, and among equal times the greatest `position`.
CREATE OR REPLACE MACRO _recsql.latest_ratings(writes) AS TABLE
    SELECT * FROM query_table(writes)
    QUALIFY
        row_number()
            OVER (PARTITION BY user_id, item_id ORDER BY rated_at DESC NULLS LAST, position DESC)
        = 1;
