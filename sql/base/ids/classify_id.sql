-- The type of an id: 1 if it converts to BIGINT and back unchanged, 2 for another number, such as
-- 007, and 3 for text, such as 1e5. The highest type among the users, or among the items, decides
-- the column type of their ids.
CREATE OR REPLACE MACRO _recsql.classify_id(raw_id) AS CASE
    WHEN CAST(TRY_CAST(raw_id AS BIGINT) AS VARCHAR) = raw_id THEN 1
    WHEN regexp_matches(raw_id, '^-?[0-9]+([.][0-9]+)?$') THEN 2
    WHEN raw_id IS NOT NULL THEN 3
END;
