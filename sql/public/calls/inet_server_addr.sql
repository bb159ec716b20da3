-- The identity of the current database. This overrides a built-in function that returns NULL,
-- because the public macros call it even if the current database is not a recsql file: see
-- fragments/database_check.sql.
CREATE OR REPLACE MACRO inet_server_addr() AS '${identity}';
