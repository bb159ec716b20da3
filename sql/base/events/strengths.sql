-- s(x,i) = log2(1 + sum(amount * decay) over x's events with i), for each row of `time_decays`:
--     amount = the weight of the event type / the log's top_weight * quantity^0.1
--     decay  = decay_floor + (1 - decay_floor) * 0.5^(age / half_life), or 1 with no time
-- Purchases are scaled by the fraction of their units that was not returned, and count as at least
-- one if a purchase follows the last return. The retained units are the running balance floored at
-- 0, which equals the largest suffix sum of units in time order. An untimed purchase sorts first,
-- an untimed return last. `event_count` counts the events that make the item count as seen.
CREATE OR REPLACE MACRO _recsql.strengths(log, log_statistics, time_decays) AS TABLE
    WITH aged_events AS (
        SELECT
            log_row.*,
            time_decay.half_life,
            time_decay.decay_floor,
            greatest(log_stats.newest_day - _recsql.epoch_days(log_row.occurred_at), 0) AS age,
            log_row.weight / log_stats.top_weight * pow(greatest(log_row.units, 0), 0.1) AS amount,
            CASE
                WHEN log_row.units < 0 THEN 'return'
                WHEN log_row.event_class = 'unknown' THEN 'purchase'
                WHEN log_row.event_class = 'browse' AND NOT log_stats.has_purchases THEN 'action'
                ELSE log_row.event_class
            END AS effective_class
        FROM _recsql.join_event_types(log) AS log_row
        CROSS JOIN query_table(log_statistics) AS log_stats
        CROSS JOIN query_table(time_decays) AS time_decay
        WHERE log_row.units <> 0
    ),

    decayed_events AS (
        SELECT
            *,
            amount * (decay_floor + (1 - decay_floor) * pow(0.5, age / half_life)) AS interest,
            -- The frame includes tied rows, so a return cancels a purchase of the same time.
            sum(CASE WHEN effective_class IN ('purchase', 'return') THEN units ELSE 0 END) OVER (
                PARTITION BY user_id, item_id, half_life
                ORDER BY occurred_at IS NULL AND units < 0 DESC, occurred_at DESC NULLS LAST
            ) AS suffix_units
        FROM aged_events
    ),

    pair_aggregates AS (
        SELECT
            user_id,
            item_id,
            half_life,
            sum(CASE effective_class WHEN 'purchase' THEN interest ELSE 0 END) AS purchase_interest,
            sum(CASE effective_class WHEN 'purchase' THEN 0 ELSE interest END) AS other_interest,
            count(CASE effective_class WHEN 'purchase' THEN 1 END) AS purchase_count,
            count(CASE effective_class WHEN 'action' THEN 1 END) AS action_count,
            sum(CASE effective_class WHEN 'purchase' THEN units END) AS purchased_units,
            count(CASE effective_class WHEN 'return' THEN 1 END) AS return_count,
            max(suffix_units) AS retained_units,
            max(CASE WHEN effective_class <> 'return' THEN occurred_at END) AS last_event_at,
            max(CASE effective_class WHEN 'purchase' THEN occurred_at END)
            > max(CASE effective_class WHEN 'return' THEN occurred_at END) AS has_later_purchase
        FROM decayed_events
        GROUP BY user_id, item_id, half_life
    ),

    net_of_returns AS (
        SELECT
            *,
            greatest(
                CASE return_count WHEN 0 THEN 1 ELSE round(retained_units / purchased_units, 9) END,
                CASE WHEN has_later_purchase THEN 1 / purchase_count ELSE 0 END
            ) AS retained_fraction
        FROM pair_aggregates
    )

    SELECT
        user_id,
        item_id,
        half_life,
        log2(1 + retained_fraction * purchase_interest + other_interest) AS strength,
        retained_fraction * purchase_count + action_count AS event_count,
        last_event_at
    FROM net_of_returns;
