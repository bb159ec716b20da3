-- Validates the input rows of every interface. Each row gets a numeric `rating`, a `rated_at`, and,
-- if it is invalid, a `problem` with the `value` that causes it. `input_rows` must have its
-- source's `decimal_comma`, the text `time` and the timestamp `parsed_time`.
CREATE OR REPLACE MACRO _recsql.validate_rows(
    input_rows, are_events, scale_low, scale_high
) AS TABLE
    WITH event_rows AS (
        SELECT * FROM _recsql.classify_events(input_rows)
    ),

    parsed_rows AS (
        SELECT
            *,
            _recsql.parse_number(rating) AS rating_value
        FROM query_table(CASE WHEN are_events THEN 'event_rows' ELSE input_rows END)
    ),

    checked_rows AS (
        SELECT
            *,
            coalesce(
                problem,
                _recsql.find_id_problem(user_id, item_id),
                _recsql.find_rating_problem(
                    rating, rating_value, decimal_comma, scale_low, scale_high
                ),
                _recsql.find_time_problem(time, parsed_time)
            ) AS first_problem
        FROM parsed_rows
    )

    SELECT
        * EXCLUDE (rating, problem),
        rating_value AS rating,
        parsed_time AS rated_at,
        -- A quantity of 0 only cancels a stored event, so an invalid row with it is skipped.
        CASE
            WHEN are_events AND rating_value = 0 AND checked_rows.problem IS NULL
                THEN CASE WHEN first_problem IS NOT NULL THEN 'declined' END
            ELSE first_problem
        END AS problem,
        CASE
            WHEN first_problem IN ('rating', 'huge', 'thousands', 'scale') THEN checked_rows.rating
            WHEN first_problem IN ('time', 'year', 'future') THEN time
        END AS value
    FROM checked_rows;
