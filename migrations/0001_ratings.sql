-- What the user owns. `_recsql_kept` survives a rebuild; `_recsql` holds only what is derived.
CREATE SCHEMA _recsql_kept;

CREATE TABLE _recsql_kept.migrations (
    version INTEGER PRIMARY KEY,
    name VARCHAR NOT NULL
);

-- Only the settings that differ from the defaults.
CREATE TABLE _recsql_kept.settings (
    name VARCHAR PRIMARY KEY,
    value VARCHAR NOT NULL
);

-- Ids are text, so that 007 survives. There is no key, because its index would outweigh the
-- table: `refresh` names duplicates instead. The bound on ratings also keeps out NaN.
CREATE TABLE ratings (
    user_id VARCHAR NOT NULL CHECK (user_id <> '' AND user_id = trim(user_id)),
    item_id VARCHAR NOT NULL CHECK (item_id <> '' AND item_id = trim(item_id)),
    rating DOUBLE NOT NULL CHECK (abs(rating) <= 1e15),
    rated_at TIMESTAMP
);

COMMENT ON TABLE ratings IS 'One row a user and item. Edit it freely, then run recsql refresh.';
