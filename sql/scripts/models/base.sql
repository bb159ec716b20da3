-- Compares a stored table with its recomputation.

-- name: compare_tables
-- The keys at which a stored table and its recomputation differ by more than 1e-9, relatively.
WITH stored_rows AS NOT MATERIALIZED (
    SELECT
        ${key},
        list_value(unpack(coalesce(CAST(COLUMNS(* EXCLUDE (${key})) AS DOUBLE), 'nan'))) AS numbers
    FROM query_table($stored_table)
),

expected AS NOT MATERIALIZED (
    SELECT
        ${key},
        list_value(unpack(CAST(COLUMNS(* EXCLUDE (${key})) AS DOUBLE))) AS numbers
    FROM _expected
),

differing AS (
    SELECT concat_ws(', ', ${key}) AS example
    FROM stored_rows
    FULL JOIN expected USING (${key})
    WHERE (
        list_distance(stored_rows.numbers, expected.numbers)
        <= 1e-9 * (1 + sqrt(list_dot_product(expected.numbers, expected.numbers)))
    ) IS NOT TRUE
)

SELECT
    -- A row that is stored twice matches both times, and shows only in the count.
    greatest(
        count(*), (SELECT count(*) FROM stored_rows) - (SELECT count(*) FROM expected)
    ) AS differences,
    min(example) AS example
FROM differing;
