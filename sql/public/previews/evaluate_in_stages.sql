-- The rows of the macro `macro_name` for all `ids`, in stages that start with one id and grow
-- slowly. DuckDB runs a recursive query only while more rows are needed, so a LIMIT stops it. Each
-- stage emits one marker row with its number, from which the next stage starts.
CREATE OR REPLACE MACRO _recsql.evaluate_in_stages(macro_name, ids) AS TABLE
    WITH RECURSIVE staged_ids AS MATERIALIZED (
        SELECT
            id,
            CAST(ceil(pow(row_number() OVER (ORDER BY id), 2 / 3)) AS INTEGER) AS stage
        FROM query_table(ids)
    ),

    stages AS (
        (
            SELECT
                CAST(NULL AS INTEGER) AS stage,
                *
            FROM query('FROM ' || macro_name || '(''staged_ids'')')
            WHERE FALSE
            UNION ALL BY NAME
            SELECT 0 AS stage
        )
        UNION ALL
        (
            WITH current_stage_ids AS (
                -- Aggregating to one row and unnesting makes the planner estimate few rows.
                SELECT
                    min(staged_ids.stage) AS stage,
                    unnest(list(staged_ids.id)) AS id
                FROM staged_ids
                INNER JOIN stages ON staged_ids.stage = stages.stage + 1
            )

            SELECT
                CAST(NULL AS INTEGER) AS stage,
                *
            FROM query('FROM ' || macro_name || '(''current_stage_ids'')')
            UNION ALL BY NAME
            SELECT DISTINCT stage FROM current_stage_ids
        )
    )

    SELECT * EXCLUDE (stage) FROM stages
    WHERE stage IS NULL;
