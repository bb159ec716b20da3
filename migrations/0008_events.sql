-- What users did. An event with no kind is a purchase, and one with no quantity is of one unit.
CREATE TABLE events (
    user_id VARCHAR NOT NULL CHECK (user_id <> '' AND user_id = trim(user_id)),
    item_id VARCHAR NOT NULL CHECK (item_id <> '' AND item_id = trim(item_id)),
    event VARCHAR,
    quantity DOUBLE CHECK (abs(quantity) <= 1e15),
    occurred_at TIMESTAMP,
    order_id VARCHAR
);

COMMENT ON TABLE events IS
'One row for each thing that a user did with an item. A new row counts in their next list.';

-- Implicit feedback was a rating of 1. The rebuild then puts a view in the place of `ratings`.
INSERT INTO events (user_id, item_id, occurred_at)
SELECT
    user_id,
    item_id,
    rated_at
FROM ratings
WHERE ('feedback', 'implicit') IN (SELECT (name, value) FROM _recsql_kept.settings);

-- The items that `load --items --replace` took out of the catalogue.
CREATE TABLE _recsql_kept.retired (item_id VARCHAR NOT NULL);

ALTER TABLE _recsql_kept.saved_lists ADD COLUMN has_repeats BOOLEAN DEFAULT FALSE;
