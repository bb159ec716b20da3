-- A rating of 1 for each (user, item) in `log` whose strength is positive.
CREATE OR REPLACE MACRO _recsql.events_as_ratings(log) AS TABLE
    SELECT
        user_id,
        item_id,
        CAST(1 AS DOUBLE) AS rating,
        last_event_at AS rated_at
    FROM _recsql.strengths(log, '_recsql.event_log_statistics', '_recsql.no_time_decay')
    WHERE strength > 0;
