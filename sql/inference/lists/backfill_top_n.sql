-- The lists in `top_lists`, each extended to `list_length` items from popularity_scores.sql.
-- Backfill scores are capped so that the scores in a list never increase.
CREATE OR REPLACE MACRO _recsql.backfill_top_n(
    top_lists, query_users, user_history, plan, item_filters, max_per_group, list_length
) AS TABLE
    WITH short_list_users AS MATERIALIZED (
        SELECT
            query_user.user_id,
            count(entry.item_id) AS item_count,
            min(entry.score) AS min_score
        FROM query_table(query_users) AS query_user
        LEFT JOIN query_table(top_lists) AS entry ON query_user.user_id = entry.user_id
        GROUP BY query_user.user_id
        HAVING count(entry.item_id) < list_length
    ),

    excluded_pairs AS MATERIALIZED (
        SELECT
            seen.user_id,
            seen.item_id
        FROM _recsql.seen_items('short_list_users', user_history, plan) AS seen
        UNION ALL
        SELECT
            entry.user_id,
            entry.item_id
        FROM query_table(top_lists) AS entry
        INNER JOIN short_list_users ON entry.user_id = short_list_users.user_id
    ),

    short_lists AS (
        SELECT
            short_list_users.user_id,
            short_list_users.item_count,
            short_list_users.min_score,
            count(excluded_pairs.item_id) AS excluded_count
        FROM short_list_users
        LEFT JOIN excluded_pairs ON short_list_users.user_id = excluded_pairs.user_id
        GROUP BY short_list_users.user_id, short_list_users.item_count, short_list_users.min_score
    ),

    -- If no list is short, no ratings are read.
    backfill_interactions AS (
        SELECT * FROM _recsql.interactions
        WHERE EXISTS (SELECT * FROM short_list_users)
    ),

    backfill_scores AS (
        SELECT
            item_id,
            backfill_score AS score
        FROM _recsql.popularity_scores('backfill_interactions')
    ),

    ranked_items AS (
        SELECT
            top.*,
            CASE
                WHEN item_filter.group_key IS NULL THEN 0
                ELSE row_number() OVER (PARTITION BY item_filter.group_key ORDER BY top.rank)
            END AS rank_in_group
        FROM _recsql.rank_items('backfill_scores', item_filters) AS top
        LEFT JOIN query_table(item_filters) AS item_filter ON top.item_id = item_filter.id
    ),

    -- capped_rank is the length, up to this item, of a list made only of backfill items. Each of a
    -- user's excluded items moves the end of their list by at most one position, so later items
    -- need not be joined to that user.
    backfill_items AS (
        SELECT
            *,
            sum(CASE WHEN rank_in_group <= max_per_group THEN 1 ELSE 0 END) OVER (ORDER BY rank)
                AS capped_rank
        FROM ranked_items
    ),

    extended_lists AS (
        SELECT * FROM query_table(top_lists)
        UNION ALL
        SELECT
            short_lists.user_id,
            backfill_items.item_id,
            least(backfill_items.score, short_lists.min_score) AS score,
            short_lists.item_count
            + row_number() OVER (PARTITION BY short_lists.user_id ORDER BY backfill_items.rank)
                AS rank,
            'top' AS source
        FROM short_lists
        INNER JOIN backfill_items
            ON
                backfill_items.capped_rank <= list_length + short_lists.excluded_count
                AND backfill_items.rank_in_group <= max_per_group + short_lists.excluded_count
        ANTI JOIN excluded_pairs
            ON
                short_lists.user_id = excluded_pairs.user_id
                AND backfill_items.item_id = excluded_pairs.item_id
    )

    SELECT * FROM _recsql.cap_per_group('extended_lists', item_filters, max_per_group, list_length);
