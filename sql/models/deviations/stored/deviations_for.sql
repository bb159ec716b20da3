-- For each pair (x,j), one row for every i in S(x) with card(j,i) > 0: r(x,i) with dev(j,i).
-- Under the plan 'prejoined', `user_history` already contains those rows.
CREATE OR REPLACE MACRO _recsql.deviations_for(pairs, user_history, plan) AS TABLE
    WITH whole_matrix AS NOT MATERIALIZED (
        SELECT
            *,
            NULL AS partition_id
        FROM _recsql.all_deviations
    ),

    -- DuckDB pushes the ids of a single-key join down to the scan as a filter. For a join on two
    -- keys it pushes down only their range.
    requested_matrix_rows AS (
        SELECT matrix.* FROM whole_matrix AS matrix
        INNER JOIN _recsql.requested_items(pairs, plan) AS requested
            ON matrix.item_id = requested.item_id
    ),

    -- Stored cells need no `partition_id`: a filter on users leaves few ratings to join.
    joined_deviations AS (
        SELECT * FROM _recsql.join_user_ratings(
            CASE
                WHEN plan IN ('stored', 'repeats', 'anonymous') THEN 'requested_matrix_rows'
                ELSE 'whole_matrix'
            END,
            pairs,
            user_history,
            CASE plan WHEN 'by_user' THEN 'by_item' ELSE plan END
        )
    )

    SELECT * FROM query_table(
        CASE plan WHEN 'prejoined' THEN user_history ELSE 'joined_deviations' END
    );
