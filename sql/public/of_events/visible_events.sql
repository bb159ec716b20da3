-- The rows of `events`, or one event for each pair of the last refresh while a temporary relation
-- shadows `events`. catalogue.sql explains why this is a macro and not a view.
CREATE OR REPLACE MACRO _recsql.visible_events() AS TABLE
    WITH shadowing_tables AS MATERIALIZED (
        SELECT * FROM _recsql.shadowing_relations('events')
    ),

    -- BY NAME, because the shadowing relation may have none of the columns.
    visible_rows AS NOT MATERIALIZED (
        SELECT * FROM main.events
        WHERE NOT EXISTS (SELECT * FROM shadowing_tables)
        UNION ALL BY NAME
        SELECT
            CAST(user_id AS VARCHAR) AS user_id,
            CAST(item_id AS VARCHAR) AS item_id,
            '' AS event,
            CAST(1 AS DOUBLE) AS quantity,
            CAST(NULL AS TIMESTAMP) AS occurred_at
        FROM _recsql.interactions
        WHERE EXISTS (SELECT * FROM shadowing_tables)
    )

    SELECT
        user_id,
        item_id,
        event,
        CAST(quantity AS DOUBLE) AS quantity,
        CAST(occurred_at AS TIMESTAMP) AS occurred_at
    FROM visible_rows;
