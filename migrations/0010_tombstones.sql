-- What `forget` and `unrate` removed, so that a reload does not restore it. The ids are held only
-- as keyed hashes. `pair_hash` is that of a user and an item, and is NULL for a whole user.
CREATE TABLE _recsql_kept.tombstones (
    hash_key VARCHAR NOT NULL,
    user_hash VARCHAR NOT NULL,
    pair_hash VARCHAR,
    removed_at TIMESTAMP NOT NULL
);

-- The titles in `items` that came from an event log and not from a catalogue. `only_user_id` is set
-- while a single user's rows have given that title.
CREATE TABLE _recsql_kept.logged_titles (
    item_id VARCHAR NOT NULL,
    title VARCHAR NOT NULL,
    only_user_id VARCHAR
);

-- Whether a delisted item is known only from ratings or events, and not from a catalogue.
ALTER TABLE _recsql_kept.retired ADD COLUMN is_from_log BOOLEAN;

-- The names of the columns from which loads have taken the order.
CREATE TABLE _recsql_kept.order_columns (name VARCHAR NOT NULL);
