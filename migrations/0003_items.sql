-- The user's catalogue. `load --items` adds a column for each other column of its file.
CREATE TABLE items (
    item_id VARCHAR,
    title VARCHAR
);

COMMENT ON TABLE items IS 'One row an item: its title, and the other columns of the item file.';
