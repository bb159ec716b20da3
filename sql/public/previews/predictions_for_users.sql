-- The rows of `predictions` for the users in `ids`.
CREATE OR REPLACE MACRO _recsql.predictions_for_users(ids) AS TABLE
    WITH preview_pairs AS (
        SELECT
            requested.id AS user_id,
            known_items.id AS item_id
        FROM query_table(ids) AS requested
        CROSS JOIN _recsql.known_items() AS known_items
    )

    SELECT * FROM _recsql.pair_predictions(
        '${method}', 'factorised', 'preview_pairs', '_recsql.interactions', 'stored'
    );
