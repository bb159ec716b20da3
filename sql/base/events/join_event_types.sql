-- The events in `log`, each with its class, its weight and its units, which are negative for a
-- return. An unknown event type has weight 1, as a view does.
CREATE OR REPLACE MACRO _recsql.join_event_types(log) AS TABLE
    SELECT
        log_row.user_id,
        log_row.item_id,
        log_row.occurred_at,
        coalesce(event_types.event_class, 'unknown') AS event_class,
        coalesce(event_types.weight, 1) AS weight,
        CASE
            WHEN event_types.event_class = 'return' THEN -abs(coalesce(log_row.quantity, 1))
            ELSE coalesce(log_row.quantity, 1)
        END AS units
    FROM query_table(log) AS log_row
    LEFT JOIN _recsql.event_types
        ON _recsql.normalize_event_type(log_row.event) = event_types.event_type;
