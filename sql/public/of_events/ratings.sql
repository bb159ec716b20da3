-- The events as ratings of 1, from events_as_ratings.sql.
CREATE OR REPLACE VIEW ratings AS
WITH visible_event_log AS NOT MATERIALIZED (
    SELECT * FROM _recsql.visible_events()
)

SELECT * FROM _recsql.events_as_ratings('visible_event_log');

COMMENT ON VIEW ratings IS
'A 1 for each user and item with any interest in the table events, which is the one to edit.';
