-- The rows of `deviations` for the items in `ids`.
CREATE OR REPLACE MACRO _recsql.deviations_for_items(ids) AS TABLE
    WITH matrix_row_items AS NOT MATERIALIZED (
        SELECT id AS item_id FROM query_table(ids)
    ),

    rated_items AS NOT MATERIALIZED (
        SELECT id AS item_id FROM _recsql.item_totals
    )

    SELECT * FROM _recsql.deviations_between(
        'matrix_row_items', 'rated_items', '_recsql.interactions'
    );
