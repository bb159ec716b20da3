-- Merges the staged rows into `events`.

-- name: define_staged_events
-- The staged rows as events. The quantity was validated in the column `rating`. Each file, and
-- each batch of a caller, is one `source`. `now` is the time of a row that has none, or NULL.
CREATE OR REPLACE TEMP MACRO _staged_events(now) AS TABLE
    SELECT
        position,
        (position >> 48 << 16) + position % 65536 AS source,
        user_id,
        item_id,
        event,
        rating AS quantity,
        coalesce(rated_at, CAST(now AS TIMESTAMP)) AS occurred_at,
        order_id,
        rated_at IS NULL AND now IS NOT NULL AS is_timed_now
    FROM _staged;

-- name: prepare_load
-- Corrects the order_id of stored events that took it from another column of the source.
UPDATE main.events SET order_id = corrected.order_id
FROM (
    SELECT * FROM _staged
    WHERE former_order_id <> order_id
) AS corrected
WHERE
    events.user_id = corrected.user_id
    AND events.item_id = corrected.item_id
    AND events.order_id = corrected.former_order_id
    AND (events.occurred_at = corrected.rated_at) IS NOT FALSE
    AND _recsql.normalize_event_type(events.event) = _recsql.normalize_event_type(corrected.event)
    AND coalesce(events.quantity < 0, FALSE) = coalesce(corrected.rating < 0, FALSE);

DELETE FROM _recsql_kept.order_columns
WHERE name IN (SELECT _order_columns.name FROM _order_columns);

INSERT INTO _recsql_kept.order_columns SELECT DISTINCT name FROM _order_columns;

-- A return identified only by a negative quantity needs the event type once its quantity is 0.
UPDATE _staged SET event = 'return'
WHERE position IN (
    SELECT cancelled.position
    FROM _staged AS cancelled
    INNER JOIN main.events USING (user_id, item_id, order_id)
    WHERE cancelled.rating = 0 AND cancelled.event IS NULL
    GROUP BY cancelled.position
    HAVING bool_and(coalesce(events.quantity < 0, FALSE))
);

-- name: find_merge_candidates
-- The staged and stored rows of each (user, item) pair in which two rows may be the same event.
-- A pair `is_unchanged` if one source repeats exactly the stored rows, as is common when loads
-- overlap. A stored row's position is -1 - rowid.
CREATE OR REPLACE TEMP TABLE _merge_candidates AS
WITH staged_events AS NOT MATERIALIZED (
    SELECT
        *,
        $is_bulk_load AS is_bulk_load
    FROM _staged_events($now)
    WHERE order_id IS NOT NULL OR NOT is_timed_now
),

stored_rows AS MATERIALIZED (
    SELECT
        -1 - rowid AS position,
        -1 AS source,
        user_id,
        item_id,
        event,
        quantity,
        occurred_at,
        nullif(order_id, '') AS order_id,
        FALSE AS is_timed_now,
        FALSE AS is_bulk_load
    FROM main.events
    SEMI JOIN staged_events USING (user_id, item_id)
),

all_rows AS NOT MATERIALIZED (
    SELECT * FROM staged_events
    UNION ALL
    SELECT * FROM stored_rows
),

candidate_pairs AS (
    SELECT
        hash(user_id, item_id) AS pair_hash,
        min(CASE WHEN source >= 0 THEN source END) = max(source) AND 0 = sum(
            CAST(hash(hash(event, quantity, occurred_at, order_id)) AS HUGEINT)
            * CASE WHEN source < 0 THEN -1 ELSE 1 END
        ) AS is_unchanged
    FROM all_rows
    GROUP BY pair_hash
    HAVING count(*) > 1 AND (
        count(DISTINCT date_trunc('second', occurred_at)) < count(*)
        OR (count(order_id) > 0 AND count(DISTINCT order_id) < count(*))
        OR (bool_or(is_bulk_load) AND bool_or(source < 0 AND _recsql.is_clock_time(occurred_at)))
    )
)

SELECT
    all_rows.*,
    candidate_pairs.is_unchanged
FROM all_rows
INNER JOIN candidate_pairs ON hash(all_rows.user_id, all_rows.item_id) = candidate_pairs.pair_hash
WHERE source >= 0 OR NOT is_unchanged;

CREATE OR REPLACE TEMP TABLE _outcomes AS
SELECT
    position,
    CASE
        WHEN occurred_at IS NULL AND order_id IS NULL THEN 'skipped_ambiguous'
        ELSE 'skipped_known'
    END AS outcome
FROM _merge_candidates
WHERE is_unchanged;

DELETE FROM _merge_candidates
WHERE is_unchanged;

SELECT count(*) AS row_count FROM _merge_candidates;

-- name: merge
-- Merges the candidate rows that are the same event. The stored rows of an event are rewritten, as
-- one row, only if the event changes. `_outcomes` records the outcome of each staged row.
CREATE OR REPLACE TEMP TABLE _identified AS
SELECT * EXCLUDE (epoch_micros, epoch_second) FROM _recsql.identify_events('_merge_candidates')
QUALIFY count(*) OVER (PARTITION BY user_id, item_id, family, event_key) > 1;

CREATE OR REPLACE TEMP TABLE _merged AS
SELECT
    *,
    coalesce(quantity = 0, FALSE) AS is_cancelled,
    stored_key_count > 0 AND coalesce(quantity, 1) <> coalesce(stored_quantity, 1) AS is_edited,
    stored_key_count > 1 OR (
        stored_key_count = 1
        AND (event, quantity, date_trunc('second', occurred_at), order_id) IS DISTINCT FROM (
            stored_event, stored_quantity, date_trunc('second', stored_occurred_at), stored_order_id
        )
    ) AS is_rewritten
FROM _recsql.merge_events('_identified')
WHERE position IS NOT NULL;

INSERT INTO _outcomes
SELECT
    _identified.position,
    CASE
        WHEN _identified.position < 0
            THEN CASE
                WHEN NOT is_rewritten THEN 'kept'
                WHEN is_cancelled OR _identified.position <> stored_position THEN 'deleted'
            END
        WHEN is_edited AND source = last_source AND is_first_of_source THEN 'updated'
        WHEN _identified.quantity = 0 THEN 'skipped_no_interest'
        WHEN stored_key_count = 0 AND _identified.position = _merged.position AND NOT is_cancelled
            THEN 'added'
        WHEN row_key = '' THEN 'skipped_ambiguous'
        ELSE 'skipped_known'
    END AS outcome
FROM (
    SELECT
        *,
        position = min(position) OVER (PARTITION BY user_id, item_id, family, event_key, source)
            AS is_first_of_source
    FROM _identified
) AS _identified
INNER JOIN _merged USING (user_id, item_id, family, event_key);

UPDATE main.events SET
    event = _merged.event,
    quantity = _merged.quantity,
    occurred_at = _merged.occurred_at,
    order_id = _merged.order_id
FROM _merged
WHERE events.rowid = -1 - _merged.stored_position AND is_rewritten AND NOT is_cancelled;

DELETE FROM main.events
WHERE rowid IN (
    SELECT -1 - _outcomes.position FROM _outcomes
    WHERE _outcomes.outcome = 'deleted'
);

UPDATE _staged SET
    event = _merged.event,
    rating = _merged.quantity,
    rated_at = _merged.occurred_at,
    order_id = _merged.order_id
FROM _merged
WHERE _staged.position = _merged.position AND stored_key_count = 0;

-- name: insert
-- Appends the new events in the order of their sources, and counts each source's outcomes.
INSERT INTO main.events (user_id, item_id, event, quantity, occurred_at, order_id)
SELECT
    user_id,
    item_id,
    event,
    quantity,
    occurred_at,
    order_id
FROM _staged_events($now) AS staged
ANTI JOIN _outcomes ON staged.position = _outcomes.position AND _outcomes.outcome <> 'added'
WHERE quantity IS DISTINCT FROM 0;

SELECT
    position >> 48 AS source_index,
    coalesce(outcome, CASE rating WHEN 0 THEN 'skipped_no_interest' ELSE 'added' END) AS outcome,
    count(*) AS row_count
FROM _staged
LEFT JOIN _outcomes USING (position)
GROUP BY ALL;

-- name: list_unknown_event_types
-- The ten most frequent staged event types that have no weight, and the count of all such types.
SELECT
    event AS event_type,
    count(*) OVER () AS type_count
FROM _staged
WHERE event IS NOT NULL
GROUP BY event
HAVING
    _recsql.normalize_event_type(event)
    NOT IN (SELECT event_types.event_type FROM _recsql.event_types)
ORDER BY count(*) DESC, event ASC
LIMIT 10;
