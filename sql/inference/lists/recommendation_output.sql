-- The lists of a few query users, with titles from `item_relation` and predictions by `predictor`.
CREATE OR REPLACE MACRO _recsql.recommendation_output(
    method_name, predictor, query_users, query_user_count, user_history, plan, item_filters,
    max_per_group, list_length, use_backfill, item_relation
) AS TABLE
    WITH limited_lists AS MATERIALIZED (
        SELECT * FROM
            _recsql.recommendation_lists(
                method_name,
                query_users,
                user_history,
                plan,
                item_filters,
                max_per_group,
                list_length,
                use_backfill
            )
        ORDER BY rank
        -- Removes no rows, but tells the planner that there are few pairs to predict.
        LIMIT list_length * query_user_count
    )

    SELECT
        entry.user_id,
        entry.rank,
        CAST(entry.item_id AS VARCHAR) AS item_id,
        titles.title,
        entry.score,
        entry.prediction,
        entry.source
    FROM _recsql.with_predictions('limited_lists', predictor, user_history, plan) AS entry
    LEFT JOIN _recsql.titles(item_relation) AS titles
        ON CAST(entry.item_id AS VARCHAR) = titles.item_id;
