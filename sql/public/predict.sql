-- prediction(x,j) for one pair: calls/requested_prediction.sql in the current database.
CREATE OR REPLACE MACRO predict(user_id, item_id, method := NULL) AS TABLE
    WITH _request AS NOT MATERIALIZED (
        SELECT
            user_id AS requested_user_id,
            item_id AS requested_item_id
    )

    SELECT * FROM query(coalesce(${database_check}, format(
        'FROM _recsql.requested_prediction(''_request'', ''{}'')',
        replace(coalesce(method, '${method}'), '''', '')
    )));
