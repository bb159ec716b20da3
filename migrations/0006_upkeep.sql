-- Has a row while there are saved lists: when they were saved (UTC), and the ratings changed since.
CREATE TABLE _recsql_kept.saved_lists (
    saved_at TIMESTAMP,
    changes BIGINT NOT NULL
);

-- Has a row from the commit of a `forget` until the file has been rewritten.
CREATE TABLE _recsql_kept.erasure (is_due BOOLEAN NOT NULL);

-- Checksums of the user's views and macros that an export was given, and so may replace.
ALTER TABLE _recsql_kept.exported ADD COLUMN definitions UBIGINT[] DEFAULT [];
