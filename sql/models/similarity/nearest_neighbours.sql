-- The neighbours: for each pair (x,j), the k candidates that come first by `neighbour_rank`.
-- Under the plan 'batched' they are precomputed, in the table named `pairs` || '_neighbours'.
CREATE OR REPLACE MACRO _recsql.nearest_neighbours(candidates, pairs, plan) AS TABLE
    -- The second sort key does not change the order. Without it DuckDB keeps a heap of whole rows
    -- for each pair, which is no faster here and can be forty times slower within `blend`.
    WITH top_k_neighbours AS (
        SELECT * FROM query_table(candidates)
        QUALIFY
            row_number() OVER (PARTITION BY user_id, item_id ORDER BY neighbour_rank, source_id)
            <= ${k}
    )

    SELECT * FROM query_table(
        CASE plan WHEN 'batched' THEN pairs || '_neighbours' ELSE 'top_k_neighbours' END
    );
