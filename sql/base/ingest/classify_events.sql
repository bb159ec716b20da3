-- Marks the rows of an event log that have no user ('guest') or a negative label ('declined').
-- The column `rating` holds the quantity. A placeholder such as NA is no quantity and no order.
CREATE OR REPLACE MACRO _recsql.classify_events(input_rows) AS TABLE
    SELECT
        * EXCLUDE (problem, rating, event, order_id),
        coalesce(raw_row.problem, CASE
            WHEN _recsql.is_blank(user_id) THEN 'guest'
            WHEN
                _recsql.parse_number(label) <= 0
                OR lower(label) IN ('false', 'no', 'n', 'f')
                OR _recsql.is_blank(label)
                THEN 'declined'
            WHEN _recsql.is_rounded_id(raw_row.order_id) THEN 'rounded'
        END) AS problem,
        CASE WHEN NOT _recsql.is_blank(raw_row.rating) THEN raw_row.rating END AS rating,
        nullif(raw_row.event, '') AS event,
        CASE
            WHEN _recsql.is_blank(raw_row.order_id) THEN NULL
            WHEN raw_row.order_id IN ('-', '--', '?', '.', '0', '0.0', '-1') THEN NULL
            WHEN NOT contains(raw_row.order_id, '.0') THEN raw_row.order_id
            WHEN regexp_matches(raw_row.order_id, '^[0-9]+[.]0+$')
                THEN split_part(raw_row.order_id, '.', 1)
            ELSE raw_row.order_id
        END AS order_id
    FROM query_table(input_rows) AS raw_row;
