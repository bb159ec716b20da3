-- s(x,i) for the events in `log`, whose user ids are already typed, with the columns of ratings. An
-- item that the user has seen but whose strength is 0 has a NULL rating.
CREATE OR REPLACE MACRO _recsql.event_histories(log, plan) AS TABLE
    WITH plan_time_decay AS (
        SELECT * FROM _recsql.hyperparameters
        WHERE list_plan = plan
    )

    SELECT
        user_id,
        _recsql.item_key(history.item_id) AS item_id,
        CASE WHEN strength > 0 THEN CAST(1 AS DOUBLE) END AS rating,
        strength,
        event_count
    FROM _recsql.strengths(log, '_recsql.event_log_statistics', 'plan_time_decay') AS history
    WHERE _recsql.item_key(history.item_id) IS NOT NULL;
