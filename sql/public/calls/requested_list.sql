-- The list for the one row of `request_relation`, whose ids may be of any type. It is a stored
-- user's list, or with the plan 'anonymous' the list for the given items. A given item with no
-- rating gets the top of the scale.
CREATE OR REPLACE MACRO _recsql.requested_list(
    request_relation, allowed_items, plan, ranking, list_length, has_filters
) AS TABLE
    WITH _request_user AS NOT MATERIALIZED (
        SELECT
            coalesce(
                _recsql.user_key(_recsql.format_id(requested_user_id)),
                _recsql.user_key(${anonymous_user_id})
            ) AS user_id
        FROM query_table(request_relation)
    ),

    _given_rows AS (
        SELECT
            unnest(given_item_ids) AS raw_id,
            unnest(CASE
                WHEN len(given_ratings) <> len(given_item_ids)
                    THEN error('ratings must have one rating for each of item_ids.')
                ELSE given_ratings
            END) AS rating
        FROM query_table(request_relation)
    ),

    _given_known_items AS (
        SELECT
            _request_user.user_id,
            known_items.id AS item_id,
            max(CASE
                WHEN NOT isfinite(_given_rows.rating)
                    THEN error('Each rating must be a finite number.')
                ELSE coalesce(_given_rows.rating, parameters.high)
            END) AS rating
        FROM _given_rows
        INNER JOIN _recsql.known_items() AS known_items
            ON _recsql.item_key(_recsql.format_id(_given_rows.raw_id)) = known_items.id
        CROSS JOIN _request_user
        CROSS JOIN _recsql.parameters
        GROUP BY _request_user.user_id, known_items.id
    ),

    _given_history AS MATERIALIZED (
        SELECT * FROM _recsql.given_interactions('_given_known_items')
    ),

    -- Qualified with the database, the name cannot resolve to a temporary table of the caller.
    _request_user_events AS (
        SELECT stored_events.* REPLACE (_request_user.user_id AS user_id)
        FROM
            query_table('"' || replace(current_database(), '"', '""') || '".main.events')
                AS stored_events
        INNER JOIN query_table(request_relation) AS request
            ON stored_events.user_id = _recsql.format_id(request.requested_user_id)
        CROSS JOIN _request_user
    ),

    _event_history AS MATERIALIZED (
        SELECT * FROM _recsql.event_histories('_request_user_events', plan)
    ),

    _item_filters AS MATERIALIZED (
        SELECT
            known_items.id,
            TRUE AS is_hidden,
            CAST(NULL AS VARCHAR) AS group_key
        FROM _recsql.known_items() AS known_items
        CROSS JOIN query_table(request_relation) AS request
        WHERE
            list_contains(
                list_transform(request.excluded_item_ids, LAMBDA raw_id: _recsql.format_id(raw_id)),
                CAST(known_items.id AS VARCHAR)
            )
            OR (request.has_allowed_items AND (CAST(known_items.id AS VARCHAR) IN (
                SELECT _recsql.format_id(allowed.item_id) FROM query_table(allowed_items) AS allowed
            )) IS NOT TRUE)
        UNION
        SELECT * FROM _recsql.default_item_filters
    ),

    _catalogue_items AS (
        SELECT * FROM _recsql.catalogue()
    )

    SELECT
        request.requested_user_id AS user_id,
        list.* EXCLUDE (user_id)
    FROM query_table(request_relation) AS request
    CROSS JOIN
        _recsql.recommendation_output(
            ranking,
            CASE WHEN list_contains(${rankings}, ranking) THEN '${method}' ELSE ranking END,
            '_request_user',
            1,
            CASE
                WHEN plan = 'anonymous' THEN '_given_history'
                WHEN '${feedback}' = 'implicit' THEN '_event_history'
                ELSE '_recsql.interactions'
            END,
            plan,
            CASE WHEN has_filters THEN '_item_filters' ELSE '_recsql.default_item_filters' END,
            0, list_length, TRUE, '_catalogue_items'
        ) AS list
    ORDER BY list.rank;
