-- prediction(x,j) for each row of a table that has user_id and item_id, in the table's order.
CREATE OR REPLACE MACRO _recsql.requested_predictions(request_relation, method_name) AS TABLE
    WITH _request_rows AS MATERIALIZED (
        SELECT
            user_id,
            item_id,
            _input_row AS input_row,
            _recsql.user_key(_recsql.format_id(user_id)) AS user_key,
            _recsql.item_key(_recsql.format_id(item_id)) AS item_key,
            row_number() OVER () AS position
        FROM query_table(request_relation) AS _input_row
    ),

    _distinct_pairs AS MATERIALIZED (
        SELECT DISTINCT
            user_key AS user_id,
            item_key AS item_id
        FROM _request_rows
    ),

    _plain_predictions AS (
        SELECT * FROM _recsql.pair_predictions(
            method_name, 'plain', '_distinct_pairs', '_recsql.interactions', 'stored'
        )
    ),

    -- The form must be fixed before the pairs are read, so both forms are planned, and the more
    -- expensive one receives no pairs.
    _cheaper_form AS MATERIALIZED (
        SELECT form FROM _recsql.cheaper_form('_distinct_pairs')
    ),

    _plain_pairs AS MATERIALIZED (
        SELECT * FROM _distinct_pairs
        WHERE (SELECT _cheaper_form.form FROM _cheaper_form) = 'plain'
    ),

    _factorised_pairs AS MATERIALIZED (
        SELECT * FROM _distinct_pairs
        WHERE (SELECT _cheaper_form.form FROM _cheaper_form) = 'factorised'
    ),

    _cheaper_form_predictions AS (
        SELECT * FROM
            _recsql.pair_predictions(
                method_name, 'plain', '_plain_pairs', '_recsql.interactions', 'stored'
            )
        UNION ALL
        SELECT * FROM _recsql.pair_predictions(
            method_name, 'factorised', '_factorised_pairs', '_recsql.interactions', 'stored'
        )
    )

    SELECT
        _request_rows.user_id,
        _request_rows.item_id,
        results.prediction,
        results.method,
        results.support,
        _request_rows.input_row
    FROM _request_rows
    INNER JOIN
        query_table(CASE
            WHEN _recsql.form_for_many_items() = 'plain' THEN '_plain_predictions'
            WHEN list_contains(${faster_form_methods}, method_name) THEN '_cheaper_form_predictions'
            ELSE '_plain_predictions'
        END) AS results
        ON
            _request_rows.user_key IS NOT DISTINCT FROM results.user_id
            AND _request_rows.item_key IS NOT DISTINCT FROM results.item_id
    ORDER BY _request_rows.position;
