-- compute_trends.sql for `events`, as of the last load or refresh. scripts/models/trends.sql fills
-- it.
CREATE OR REPLACE TABLE _recsql.trends (
    id ${item_type},
    lift DOUBLE,
    share DOUBLE,
    mean_strength DOUBLE
);
