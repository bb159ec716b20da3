-- Whether `utc_time` is more than two days after now. Such a time would supersede every real
-- update, and no time zone is that far ahead. The epoch makes it independent of the session's zone.
CREATE OR REPLACE MACRO _recsql.is_far_future(utc_time) AS
utc_time > make_timestamp(epoch_us(now())) + INTERVAL 2 DAY;
