-- Gives each row its `family` and its `row_key`, which identifies it among the rows of one user,
-- item and family:
--     a purchase with an order    its order
--     a return with an order      its order, and its time to the second
--     any other timed row         its time to the second
--     an untimed row              its order, or '' if it has none
-- Any other row that got its time from the clock (`is_timed_now`) is a separate event.
CREATE OR REPLACE MACRO _recsql.key_events(event_rows) AS TABLE
    WITH with_family AS (
        SELECT
            input_row.*,
            CASE
                WHEN input_row.quantity < 0 THEN 'return'
                ELSE coalesce(event_types.family, _recsql.normalize_event_type(input_row.event))
            END AS family,
            date_diff('microsecond', TIMESTAMP '1970-01-01', input_row.occurred_at) AS epoch_micros
        FROM query_table(event_rows) AS input_row
        LEFT JOIN _recsql.event_types
            ON _recsql.normalize_event_type(input_row.event) = event_types.event_type
    ),

    with_second AS (
        SELECT
            *,
            CAST(floor(epoch_micros / 1e6) AS BIGINT) AS epoch_second
        FROM with_family
    )

    SELECT
        *,
        CASE
            WHEN family = 'purchase' AND order_id IS NOT NULL THEN 'o' || order_id
            WHEN is_timed_now THEN 'p' || CAST(position AS VARCHAR)
            WHEN epoch_second IS NULL THEN coalesce('o' || order_id, '')
            WHEN family = 'return' AND order_id IS NOT NULL
                THEN 'r' || CAST(epoch_second AS VARCHAR) || ' ' || order_id
            ELSE 't' || CAST(epoch_second AS VARCHAR)
        END AS row_key
    FROM with_second;
