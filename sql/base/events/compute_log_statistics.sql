-- Statistics of a whole event log that no single user can skew. With k = min(ceil(sqrt(users) / 3),
-- 20):
--     top_weight           = the k-th largest of the users' maximum event weights
--     has_purchases        = whether at least k users have an event of the class 'purchase'
--     has_browse_events    = the same for the class 'browse'
--     newest_day, mean_day = the 0.999 quantile and the mean of the events' days, without those
--                            over 7 days after the k-th latest user's last event, or before the
--                            k-th earliest user's first. NULL unless k users have timed events.
CREATE OR REPLACE MACRO _recsql.compute_log_statistics(log) AS TABLE
    WITH user_statistics AS (
        SELECT
            max(weight) AS max_weight,
            max(CASE event_class WHEN 'purchase' THEN 1 ELSE 0 END) AS has_purchase,
            max(CASE event_class WHEN 'browse' THEN 1 ELSE 0 END) AS has_browse_event,
            min(CASE
                WHEN NOT _recsql.is_far_future(occurred_at) THEN _recsql.epoch_days(occurred_at)
            END) AS first_day,
            max(CASE
                WHEN NOT _recsql.is_far_future(occurred_at) THEN _recsql.epoch_days(occurred_at)
            END) AS last_day
        FROM _recsql.join_event_types(log)
        GROUP BY user_id
    ),

    user_extremes AS (
        SELECT
            CAST(greatest(least(ceil(sqrt(count(*)) / 3), 20), 1) AS INTEGER) AS k,
            max(max_weight, 20) AS max_weights,
            max(-first_day, 20) AS negated_first_days,
            max(last_day, 20) AS last_days,
            coalesce(sum(has_purchase), 0) AS purchase_user_count,
            coalesce(sum(has_browse_event), 0) AS browse_user_count
        FROM user_statistics
    ),

    event_days AS (
        SELECT _recsql.epoch_days(occurred_at) AS day FROM query_table(log)
        WHERE NOT _recsql.is_far_future(occurred_at)
    ),

    time_statistics AS (
        SELECT
            quantile_disc(day, 0.999) AS newest_day,
            avg(day) AS mean_day
        FROM event_days
        CROSS JOIN user_extremes
        WHERE
            day >= -list_extract(negated_first_days, k) - 7
            AND day <= list_extract(last_days, k) + 7
    )

    SELECT
        newest_day,
        mean_day,
        coalesce(nullif(list_extract(max_weights, k), 0), 1) AS top_weight,
        purchase_user_count >= k AS has_purchases,
        browse_user_count >= k AS has_browse_events
    FROM time_statistics
    CROSS JOIN user_extremes;
