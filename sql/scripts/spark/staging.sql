-- Validates and merges a data frame's rows on Spark, by the definitions that `load` uses.

-- name: validate
WITH trimmed_rows AS MATERIALIZED (
    SELECT
        source,
        source_name,
        line,
        _recsql.trim_whitespace(user_id) AS user_id,
        _recsql.trim_whitespace(item_id) AS item_id,
        CASE WHEN rating IS NOT NULL THEN _recsql.trim_whitespace(rating) END AS rating,
        nullif(_recsql.trim_whitespace(time), '') AS time,
        _recsql.trim_whitespace(event) AS event,
        _recsql.trim_whitespace(order_id) AS order_id,
        CASE WHEN label IS NOT NULL THEN _recsql.trim_whitespace(label) END AS label,
        CAST(NULL AS VARCHAR) AS problem
    FROM _text_rows
),

decimal_comma_sources AS (
    SELECT DISTINCT source FROM trimmed_rows
    WHERE _recsql.proves_decimal_comma(rating)
),

with_formats AS (
    SELECT
        raw_row.*,
        decimal_comma_sources.source IS NOT NULL AS decimal_comma
    FROM _recsql.join_time_formats('trimmed_rows') AS raw_row
    LEFT JOIN decimal_comma_sources ON raw_row.source = decimal_comma_sources.source
),

with_times AS (
    SELECT * FROM _recsql.parse_times('with_formats')
)

SELECT
    (source << 40) + line AS position,
    source,
    source_name,
    line,
    user_id,
    item_id,
    rating,
    rated_at,
    event,
    order_id,
    problem,
    CASE WHEN problem IS NOT NULL THEN coalesce(value, user_id || ', ' || item_id) END AS value
FROM _recsql.validate_rows('with_times', $are_events, $low, $high);

-- name: latest_ratings
-- The latest rating of each user and item.
SELECT * FROM _recsql.latest_ratings('_staged');

-- name: merge_events
-- The staged events, with the rows of the same event merged.
WITH staged_events AS (
    SELECT
        position,
        source,
        user_id,
        item_id,
        event,
        rating AS quantity,
        rated_at AS occurred_at,
        order_id,
        FALSE AS is_timed_now,
        TRUE AS is_bulk_load
    FROM _staged
),

identified_rows AS (
    SELECT * FROM _recsql.identify_events('staged_events')
)

SELECT
    user_id,
    item_id,
    event,
    quantity,
    occurred_at,
    order_id
FROM _recsql.merge_events('identified_rows')
WHERE quantity IS DISTINCT FROM 0;
