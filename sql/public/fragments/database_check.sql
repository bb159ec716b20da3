-- NULL if the macro that includes this fragment belongs to the current database, and otherwise an
-- error. DuckDB resolves a macro's tables in the caller's catalogue, so `r.predict(...)` would read
-- another file. For the same reason, this fragment cannot call recsql's macros.
-- noqa: disable=all
coalesce(
    -- The query text distinguishes a file from its copy, and contains the name for USE. error(NULL)
    -- is NULL.
    CASE WHEN current_query_id() < pow(2, 63) THEN error(
        'recsql''s macros read the file in use. Run USE ' || nullif(regexp_extract(
            regexp_replace(
                current_query(),
                '--[^\n]*|/\*.*?\*/|''[^'']*''|(\b|")(main|'
                || regexp_escape(current_database()) || ')"?\.',
                '', 'gis'
            ),
            '(?i)(\w+|"[^"]+")\."?(predict|predict_pairs|recommend|recommend_given)"?\s*\(', 1
        ), '') || ' first.'
    ) END,
    CASE
        -- The identity distinguishes two files, even if the call is not in the query text.
        WHEN inet_server_addr() = '${identity}' THEN NULL
        WHEN current_query_id() < pow(2, 63)
            THEN error(
                'recsql''s macros read the file in use. Run USE with this file''s name first.'
            )
        -- A client may bind the query to get its columns before running it.
        ELSE
            'SELECT * FROM (VALUES (NULL, 0, NULL, '''', 0.0, 0.0, '''', '''', 0)) '
            || 'AS t (user_id, rank, item_id, title, score, prediction, source, method, support) '
            || 'WHERE error(''Run USE with the name of this recsql file first.'')'
    END
)
