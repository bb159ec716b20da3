-- Computes and stores the statistics of the event log and the items' trends.

-- name: compute_trends
CREATE OR REPLACE TEMP TABLE _new_log_statistics AS
SELECT * FROM _recsql.compute_log_statistics('main.events');

CREATE OR REPLACE TEMP TABLE _new_trends AS
SELECT * FROM _recsql.compute_trends('main.events', '_new_log_statistics');

-- name: store_trends
DELETE FROM _recsql.event_log_statistics;
INSERT INTO _recsql.event_log_statistics SELECT * FROM _new_log_statistics;

DELETE FROM _recsql.trends;
INSERT INTO _recsql.trends
SELECT * FROM _new_trends
WHERE id IN (SELECT item_totals.id FROM _recsql.item_totals);

-- name: delete_unrated_items
-- Deletes the trends of items that no longer have an event.
DELETE FROM _recsql.trends
WHERE id NOT IN (SELECT item_totals.id FROM _recsql.item_totals);
