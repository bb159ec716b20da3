-- Finds and deletes bad rows.

-- name: find_first_bad_rows
-- The first 10 bad rows, each with its invalid value or else the whole row, and the count of all.
WITH bad_rows AS NOT MATERIALIZED (
    SELECT * FROM ${relation}
    WHERE problem NOT IN ('empty', 'guest', 'declined')
),

examples AS (
    SELECT * FROM bad_rows
    ORDER BY position
    LIMIT 10
)

SELECT
    examples.line,
    examples.problem,
    coalesce(examples.value, array_to_string(_cells.cells, chr(31))) AS value,
    (SELECT count(*) FROM bad_rows) AS bad_row_count
FROM examples
INNER JOIN _cells USING (line)
ORDER BY examples.position;

-- name: delete_problem_rows
-- Deletes the rows that have a problem, and returns their count for each skip reason.
CREATE OR REPLACE TEMP TABLE _skip_counts AS
SELECT
    count(*) FILTER (WHERE problem = 'empty') AS empty,
    count(*) FILTER (WHERE problem = 'guest') AS no_user,
    count(*) FILTER (WHERE problem = 'declined') AS no_interest,
    count(problem) - empty - no_user - no_interest AS bad
FROM ${relation};

DELETE FROM ${relation}
WHERE problem IS NOT NULL;

SELECT * FROM _skip_counts;
