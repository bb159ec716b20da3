-- One user's best unrated items: calls/requested_list.sql, from the file in use.
CREATE OR REPLACE MACRO recommend(
    user_id, n := 10, method := NULL, exclude := NULL, among := NULL, repeats := NULL
) AS TABLE
    WITH _asked AS NOT MATERIALIZED (
        SELECT
            user_id AS asked_user,
            [] AS given,
            [] AS stars,
            coalesce(exclude, []) AS excluded,
            among IS NOT NULL AS is_limited,
            NULL AS item_id
    ),

    _among AS NOT MATERIALIZED (
        SELECT item_id FROM query_table(coalesce(among, '_asked'))
    )

    SELECT * FROM query(coalesce(${refusal}, format(
        'FROM _recsql.requested_list(''_asked'', ''_among'', ''{}'', ''{}'', {}, {})',
        CASE WHEN coalesce(repeats, ${repeats}) THEN 'repeats' ELSE 'stored' END,
        replace(coalesce(method, '${ranking}'), '''', ''),
        CAST(n AS BIGINT),
        exclude IS NOT NULL OR among IS NOT NULL
    )));
