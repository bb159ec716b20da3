-- Stages rows that arrive as objects. Each batch is one `source`.

-- name: insert_rows
INSERT INTO _staged BY NAME
WITH objects AS (
    SELECT unnest(from_json($rows, '[{
        "source": "BIGINT", "line": "BIGINT", "user_id": "VARCHAR", "item_id": "VARCHAR",
        "rating": "VARCHAR", "time": "VARCHAR", "event": "VARCHAR", "order_id": "VARCHAR"
    }]'), recursive := TRUE)
),

text_rows AS (
    SELECT
        *,
        CAST(NULL AS VARCHAR) AS label,
        CAST(NULL AS VARCHAR) AS problem,
        bool_or(_recsql.proves_decimal_comma(rating)) OVER (PARTITION BY source) AS decimal_comma
    FROM objects
),

with_time_formats AS (
    SELECT * FROM _recsql.join_time_formats('text_rows')
),

any_times AS (
    SELECT * FROM _recsql.parse_times('with_time_formats')
),

-- Fast path: planning the query for all time formats takes several times as long as the rest.
iso_times AS (
    SELECT
        *,
        _recsql.parse_iso_time(time) AS parsed_time
    FROM text_rows
)

SELECT
    (source << 48) + (line << 16) AS position,
    user_id,
    item_id,
    rating,
    rated_at,
    coalesce(value, concat_ws(', ', user_id, item_id, time)) AS value,
    problem ${event_columns} -- noqa: AL02
FROM _recsql.validate_rows($parser, $are_events, list_min($scale), list_max($scale));

-- name: find_bad_rows
-- For each source with a problem, its first bad row, and whether the source is rejected. Skipped
-- rows ('empty', 'guest', 'declined') reject a source only if it has no valid row.
SELECT
    position >> 48 AS source,
    count(problem) = count(*) OR bool_or(problem NOT IN ('empty', 'guest', 'declined'))
        AS is_rejected,
    unnest(arg_min( -- noqa: AL03
        { 'line': line, 'problem': problem, 'value': value },
        (problem IN ('empty', 'guest', 'declined'), position)
    ))
FROM _staged
GROUP BY source
HAVING count(problem) > 0
ORDER BY source;

-- name: delete_bad_rows
DELETE FROM _staged
WHERE problem IS NOT NULL OR list_contains(CAST($rejected_sources AS BIGINT[]), position >> 48);

-- name: parse_ratings
WITH texts AS (
    SELECT unnest(CAST($texts AS VARCHAR[])) AS text
)

SELECT
    _recsql.parse_number(text) AS rating,
    _recsql.find_rating_problem(
        text, rating, _recsql.proves_decimal_comma(text), list_min($scale), list_max($scale)
    ) AS problem
FROM texts;
