-- Gives the rows that describe one event the same (user_id, item_id, family, event_key).
-- `event_key` is the row's `row_key`, from key_events.sql, unless the row lacks an order or a time
-- and matches a more detailed row. `source` numbers the writes, and is -1 for stored rows.
-- `is_bulk_load` marks the rows of a load. A stored event never takes another stored event's key.
CREATE OR REPLACE MACRO _recsql.identify_events(event_rows) AS TABLE
    WITH keyed_rows AS MATERIALIZED (
        SELECT * FROM _recsql.key_events(event_rows)
    ),

    detailed_rows AS NOT MATERIALIZED (
        SELECT * FROM keyed_rows
        WHERE row_key <> '' AND NOT is_timed_now
    ),

    stored_keys AS MATERIALIZED (
        SELECT DISTINCT
            user_id,
            item_id,
            family,
            row_key
        FROM keyed_rows
        WHERE source < 0
    ),

    orderless_keys AS (
        SELECT
            user_id,
            item_id,
            family,
            row_key,
            epoch_second,
            bool_or(source < 0) AS is_stored,
            count(CASE WHEN source < 0 THEN 1 END) AS stored_count,
            max(abs(quantity)) AS units
        FROM keyed_rows
        WHERE
            order_id IS NULL
            AND NOT is_timed_now
            AND (epoch_second IS NULL OR family IN ('purchase', 'return'))
        GROUP BY user_id, item_id, family, row_key, epoch_second
    ),

    -- A purchase or a return with no order matches one with an order in the same second.
    time_matches AS (
        SELECT
            partial_key.*,
            detailed.row_key AS detailed_key,
            0 AS distance
        FROM orderless_keys AS partial_key
        INNER JOIN detailed_rows AS detailed USING (user_id, item_id, family, epoch_second)
        WHERE detailed.order_id IS NOT NULL
    ),

    new_rows AS (
        SELECT * FROM detailed_rows
        ANTI JOIN stored_keys USING (user_id, item_id, family, row_key)
        WHERE is_bulk_load OR order_id IS NOT NULL
    ),

    -- Purchases and returns that were recorded with no time are matched one to one, in time order,
    -- with the new rows within a day of them.
    day_matches AS (
        SELECT
            user_id,
            item_id,
            family,
            recorded.row_key,
            new_rows.row_key AS detailed_key,
            1 AS distance
        FROM keyed_rows AS recorded
        INNER JOIN new_rows USING (user_id, item_id, family)
        WHERE
            recorded.source < 0
            AND _recsql.is_clock_time(recorded.occurred_at)
            AND (family = 'return' OR (family = 'purchase' AND recorded.order_id IS NULL))
            AND (recorded.order_id = new_rows.order_id OR recorded.order_id IS NULL)
            AND abs(new_rows.epoch_second - recorded.epoch_second) <= 86400
        QUALIFY
            dense_rank() OVER (PARTITION BY user_id, item_id, family ORDER BY recorded.row_key)
            = dense_rank() OVER (
                PARTITION BY user_id, item_id, family
                ORDER BY new_rows.epoch_second, new_rows.row_key
            )
    ),

    -- An untimed row matches a timed row of the same order.
    order_matches AS (
        SELECT
            untimed.user_id,
            untimed.item_id,
            untimed.family,
            untimed.row_key,
            detailed.row_key AS detailed_key,
            0 AS distance
        FROM detailed_rows AS untimed
        INNER JOIN detailed_rows AS detailed USING (user_id, item_id, family, order_id)
        WHERE
            untimed.family <> 'purchase'
            AND untimed.epoch_second IS NULL
            AND detailed.epoch_second IS NOT NULL
    ),

    -- Rows with no order and no time match the most detailed event, if the detailed rows cover
    -- their count and quantity.
    pair_matches AS (
        SELECT
            partial_key.*,
            detailed.row_key AS detailed_key,
            CAST(detailed.order_id IS NULL AS INTEGER)
            + CAST(detailed.epoch_second IS NULL AS INTEGER) AS distance
        FROM orderless_keys AS partial_key
        INNER JOIN detailed_rows AS detailed USING (user_id, item_id, family)
        WHERE partial_key.row_key = '' AND (detailed.source >= 0 OR NOT partial_key.is_stored)
        QUALIFY
            stored_count <= count(*) OVER (PARTITION BY user_id, item_id, family)
            AND coalesce(
                units <= sum(abs(quantity)) OVER (PARTITION BY user_id, item_id, family), TRUE
            )
    ),

    matches AS (
        SELECT user_id, item_id, family, row_key, detailed_key, distance -- noqa: LT09
        FROM time_matches
        UNION ALL
        SELECT user_id, item_id, family, row_key, detailed_key, distance -- noqa: LT09
        FROM day_matches
        UNION ALL
        SELECT user_id, item_id, family, row_key, detailed_key, distance -- noqa: LT09
        FROM order_matches
        UNION ALL
        SELECT user_id, item_id, family, row_key, detailed_key, distance -- noqa: LT09
        FROM pair_matches
    ),

    stored_matches AS (
        SELECT matches.* FROM matches
        SEMI JOIN stored_keys USING (user_id, item_id, family, row_key)
        SEMI JOIN stored_keys AS stored_detailed
            ON
                matches.user_id = stored_detailed.user_id
                AND matches.item_id = stored_detailed.item_id
                AND matches.family = stored_detailed.family
                AND matches.detailed_key = stored_detailed.row_key
    ),

    best_matches AS (
        SELECT * FROM matches
        ANTI JOIN stored_matches USING (user_id, item_id, family, row_key, detailed_key)
        QUALIFY row_number() OVER (
            PARTITION BY user_id, item_id, family, row_key ORDER BY distance, detailed_key
        ) = 1
    )

    SELECT
        keyed_rows.*,
        coalesce(best_matches.detailed_key, keyed_rows.row_key) AS event_key
    FROM keyed_rows
    LEFT JOIN best_matches USING (user_id, item_id, family, row_key);
