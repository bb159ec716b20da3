-- mf learns its penalties, and what choosing an item hints of a user. Vectors from before had 16
-- factors, no hints, and the penalty 6 + 0.04 for each rating, so they give the same answers.
-- The tables are made anew, since DuckDB 1.5 cannot commit a second such ADD COLUMN.
CREATE OR REPLACE TABLE _recsql_kept.training AS
SELECT
    *,
    list_resize([CAST(4 AS DOUBLE)], 17, 6) AS penalties
FROM _recsql_kept.training;

CREATE OR REPLACE TABLE _recsql_kept.item_vectors AS
SELECT
    *,
    list_resize([CAST(0 AS DOUBLE)], 17, 0) AS hint,
    CAST(0.04 AS DOUBLE) AS doubt
FROM _recsql_kept.item_vectors;
