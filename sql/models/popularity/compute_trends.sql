-- Each item's trend. With total(j) the sum of j's strengths, and recent(j) the same sum over timed
-- events with a half-life of one week:
--     lift(j)          = (recent(j) + 0.5) / (sum(recent) * j's share of total + 0.5)
--     share(j)         = j's share of recent, smoothed toward its share of total by one event
--     mean_strength(j) = the mean of its users' strengths, each capped at 1
-- So that one user cannot dominate, a strength is capped at 5 in total and at 2 in recent, and
-- recent is 0 if too few users have timed events for `log_statistics` to have a `newest_day`.
CREATE OR REPLACE MACRO _recsql.compute_trends(log, log_statistics) AS TABLE
    WITH weekly_decay AS (
        SELECT
            7 AS half_life,
            0 AS decay_floor
    ),

    timed_log_rows AS (
        SELECT * FROM query_table(log)
        WHERE occurred_at IS NOT NULL
    ),

    all_time AS (
        SELECT
            item_id,
            sum(least(strength, 5)) / sum(sum(least(strength, 5))) OVER () AS share,
            avg(least(strength, 1)) AS mean_strength
        FROM _recsql.strengths(log, log_statistics, '_recsql.no_time_decay')
        WHERE strength > 0
        GROUP BY item_id
    ),

    recent_sums AS (
        SELECT
            item_id,
            sum(least(strength, 2)) AS recent
        FROM _recsql.strengths('timed_log_rows', log_statistics, 'weekly_decay')
        CROSS JOIN query_table(log_statistics) AS log_stats
        WHERE log_stats.newest_day IS NOT NULL
        GROUP BY item_id
    ),

    combined_sums AS (
        SELECT
            all_time.*,
            coalesce(recent_sums.recent, 0) AS recent,
            coalesce(sum(recent_sums.recent) OVER (), 0) AS recent_total
        FROM all_time
        LEFT JOIN recent_sums ON all_time.item_id = recent_sums.item_id
    )

    SELECT
        _recsql.item_key(item_id) AS id,
        (recent + 0.5) / (recent_total * combined_sums.share + 0.5) AS lift,
        (recent + combined_sums.share) / (recent_total + 1) AS share,
        mean_strength
    FROM combined_sums;
