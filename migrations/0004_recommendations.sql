-- A snapshot for dashboards. It is the user's to keep, so a rebuild leaves it alone.
CREATE TABLE recommendations (
    user_id VARCHAR NOT NULL,
    rank INTEGER NOT NULL,
    item_id VARCHAR NOT NULL,
    title VARCHAR,
    score DOUBLE,
    prediction DOUBLE,
    source VARCHAR
);

COMMENT ON TABLE recommendations IS 'Every user''s list, as of the last recommend --all --save.';
