-- As stored/deviations_for.sql, from just the slice of the matrix that the pairs need.
CREATE OR REPLACE MACRO _recsql.deviations_for(pairs, user_history, plan) AS TABLE
    WITH slice_rows AS (
        SELECT * FROM _recsql.requested_items(pairs, plan)
    ),

    slice_columns AS (
        SELECT * FROM _recsql.source_items(pairs, user_history, plan)
    ),

    slice AS (
        SELECT * FROM _recsql.deviations_between(
            'slice_rows',
            'slice_columns',
            CASE plan WHEN 'by_source' THEN user_history ELSE '_recsql.interactions' END
        )
    )

    SELECT * FROM _recsql.join_user_ratings('slice', pairs, user_history, plan);
