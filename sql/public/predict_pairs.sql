-- prediction(x,j) for each row of a table: calls/requested_predictions.sql in the current database.
-- `keep` names further columns of the table to include in the result.
CREATE OR REPLACE MACRO predict_pairs(table_name, method := NULL, keep := []) AS TABLE
    WITH _request AS NOT MATERIALIZED (
        SELECT * FROM query_table(table_name)
    )

    SELECT * FROM query(coalesce(${database_check}, format(
        'SELECT user_id, item_id, prediction, method, support {} '
        || 'FROM _recsql.requested_predictions(''_request'', ''{}'')',
        coalesce(list_aggregate(
            list_transform(
                CAST(keep AS VARCHAR[]),
                LAMBDA name: ', input_row."' || replace(name, '"', '""') || '"'
            ),
            'string_agg', ''
        ), ''),
        replace(coalesce(method, '${method}'), '''', '')
    )));
