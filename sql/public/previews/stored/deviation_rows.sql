-- The rows of `deviations`. A LIMIT already stops a table scan early, so no stages are needed.
CREATE OR REPLACE MACRO _recsql.deviation_rows() AS TABLE
    SELECT * FROM _recsql.all_deviations;
