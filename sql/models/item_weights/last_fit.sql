-- The number of applied edits and the number of events at the last full fit of the weights.
CREATE OR REPLACE TABLE _recsql.last_fit AS
SELECT
    CAST(0 AS BIGINT) AS edit_count,
    CAST(0 AS BIGINT) AS event_count;
