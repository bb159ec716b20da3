-- The first `list_length` items of each list, with at most `max_per_group` items of each group_key.
-- A `max_per_group` of 0 means no limit.
CREATE OR REPLACE MACRO _recsql.cap_per_group(
    lists, item_filters, max_per_group, list_length
) AS TABLE
    WITH within_cap AS (
        SELECT entry.* FROM query_table(lists) AS entry
        LEFT JOIN query_table(item_filters) AS item_filter ON entry.item_id = item_filter.id
        QUALIFY
            item_filter.group_key IS NULL
            OR row_number()
                OVER (
                    PARTITION BY entry.user_id, item_filter.group_key ORDER BY entry.rank
                )
            <= max_per_group
    ),

    renumbered_lists AS (
        SELECT
            user_id,
            item_id,
            score,
            row_number() OVER (PARTITION BY user_id ORDER BY within_cap.rank) AS rank,
            source
        FROM within_cap
    )

    SELECT * FROM query_table(CASE max_per_group WHEN 0 THEN lists ELSE 'renumbered_lists' END)
    WHERE rank <= list_length;
