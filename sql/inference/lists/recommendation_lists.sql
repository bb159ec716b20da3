-- Each query user's list: personalized_top_n.sql, extended by backfill_top_n.sql if `use_backfill`.
CREATE OR REPLACE MACRO _recsql.recommendation_lists(
    method_name, query_users, user_history, plan, item_filters, max_per_group, list_length,
    use_backfill
) AS TABLE
    WITH list_candidates AS (
        SELECT * FROM _recsql.unseen_candidates(method_name, query_users, user_history, plan)
    ),

    personalized_lists AS MATERIALIZED (
        SELECT * FROM _recsql.personalized_top_n(
            method_name, 'list_candidates', item_filters, max_per_group, list_length
        )
    ),

    backfilled_lists AS (
        SELECT * FROM _recsql.backfill_top_n(
            'personalized_lists', query_users, user_history, plan, item_filters, max_per_group,
            list_length
        )
    )

    SELECT * FROM query_table(
        CASE WHEN use_backfill THEN 'backfilled_lists' ELSE 'personalized_lists' END
    );
