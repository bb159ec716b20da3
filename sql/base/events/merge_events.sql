-- One row for each event of identify_events.sql. Within one source, the quantities of an order's
-- lines are summed, and other rows count once for each distinct quantity. Between sources, each
-- column takes the last non-NULL value, and a more detailed row takes priority. A resulting
-- quantity of 0 means no event.
CREATE OR REPLACE MACRO _recsql.merge_events(identified_rows) AS TABLE
    WITH writes AS (
        SELECT
            user_id,
            item_id,
            family,
            event_key,
            source,
            source + CASE WHEN row_key = event_key THEN 1e9 ELSE 0 END AS priority,
            min(position) AS position,
            CASE WHEN min(quantity) < 0 THEN -1 ELSE 1 END * CASE
                WHEN count(order_id) > 1 AND family IN ('purchase', 'return')
                    THEN sum(abs(coalesce(quantity, 1)))
                ELSE sum(DISTINCT abs(quantity))
            END AS quantity,
            arg_max(event, CASE WHEN event IS NOT NULL THEN position END) AS event,
            arg_max(order_id, CASE WHEN order_id IS NOT NULL THEN position END) AS order_id,
            max(occurred_at) AS occurred_at,
            bool_and(is_timed_now) AS is_timed_now
        FROM query_table(identified_rows)
        GROUP BY user_id, item_id, family, event_key, row_key, source
    )

    SELECT
        user_id,
        item_id,
        family,
        event_key,
        arg_max(event, CASE WHEN event IS NOT NULL THEN priority END) AS event,
        arg_max(quantity, CASE WHEN quantity IS NOT NULL THEN priority END) AS quantity,
        arg_max(
            occurred_at,
            CASE
                WHEN is_timed_now THEN -2 - source
                WHEN occurred_at IS NOT NULL THEN priority
            END
        ) AS occurred_at,
        arg_max(order_id, CASE WHEN order_id IS NOT NULL THEN priority END) AS order_id,
        min(CASE WHEN source >= 0 THEN position END) AS position,
        max(source) AS last_source,
        -- The values of the stored rows, for the caller to compare with the merged values.
        count(CASE WHEN source < 0 THEN 1 END) AS stored_key_count,
        min(CASE WHEN source < 0 THEN position END) AS stored_position,
        max(CASE WHEN source < 0 THEN event END) AS stored_event,
        max(CASE WHEN source < 0 THEN quantity END) AS stored_quantity,
        max(CASE WHEN source < 0 THEN occurred_at END) AS stored_occurred_at,
        max(CASE WHEN source < 0 THEN order_id END) AS stored_order_id
    FROM writes
    GROUP BY user_id, item_id, family, event_key;
