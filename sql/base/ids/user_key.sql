-- A user id in the type that derived tables use: BIGINT while every id is a plain integer, so that
-- `user_id = 196` is pushed down through aggregates, else VARCHAR. NULL if the type cannot
-- represent the id.
CREATE OR REPLACE MACRO _recsql.user_key(raw_id) AS CASE
    WHEN cast(try_cast(raw_id AS ${user_type}) AS VARCHAR) = cast(raw_id AS VARCHAR)
        THEN try_cast(raw_id AS ${user_type})
END;
