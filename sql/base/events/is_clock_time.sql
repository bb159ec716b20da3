-- Whether a timestamp came from recsql's own clock, which marks its timestamps by setting them one
-- microsecond past a millisecond.
CREATE OR REPLACE MACRO _recsql.is_clock_time(time_value) AS
date_diff('microsecond', TIMESTAMP '1970-01-01', time_value) % 1000 = 1;
