-- An item id in the type that derived tables use. See user_key.sql.
CREATE OR REPLACE MACRO _recsql.item_key(raw_id) AS CASE
    WHEN cast(try_cast(raw_id AS ${item_type}) AS VARCHAR) = cast(raw_id AS VARCHAR)
        THEN try_cast(raw_id AS ${item_type})
END;
