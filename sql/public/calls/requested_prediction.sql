-- prediction(x,j) for the one row of `request_relation`, whose ids may be of any type.
CREATE OR REPLACE MACRO _recsql.requested_prediction(request_relation, method_name) AS TABLE
    WITH _request_pair AS NOT MATERIALIZED (
        SELECT
            request.*,
            _recsql.user_key(_recsql.format_id(request.requested_user_id)) AS user_id,
            _recsql.item_key(_recsql.format_id(request.requested_item_id)) AS item_id
        FROM query_table(request_relation) AS request
    )

    SELECT
        requested_user_id AS user_id,
        requested_item_id AS item_id,
        prediction,
        method,
        support
    FROM _recsql.pair_predictions(
        method_name, 'plain', '_request_pair', '_recsql.interactions', 'each_row'
    );
