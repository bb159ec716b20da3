-- The list of an anonymous user or a cart: calls/requested_list.sql in the current database.
CREATE OR REPLACE MACRO recommend_given(
    item_ids, ratings := NULL, n := 10, method := NULL, exclude := NULL, among := NULL
) AS TABLE
    WITH _request AS NOT MATERIALIZED (
        SELECT
            NULL AS requested_user_id,
            item_ids AS given_item_ids,
            CAST(ratings AS DOUBLE[]) AS given_ratings,
            coalesce(exclude, []) AS excluded_item_ids,
            among IS NOT NULL AS has_allowed_items,
            NULL AS item_id
    ),

    _allowed_items AS NOT MATERIALIZED (
        SELECT item_id FROM query_table(coalesce(among, '_request'))
    )

    SELECT * FROM query(coalesce(${database_check}, format(
        'FROM _recsql.requested_list(''_request'', ''_allowed_items'', ''anonymous'', '
        || '''{}'', {}, {})',
        replace(coalesce(method, '${ranking}'), '''', ''),
        CAST(n AS BIGINT),
        exclude IS NOT NULL OR among IS NOT NULL
    )));
