-- compute_log_statistics.sql for `events`, as of the last load or refresh.
CREATE OR REPLACE TABLE _recsql.event_log_statistics AS
SELECT * FROM _recsql.compute_log_statistics('main.events');
