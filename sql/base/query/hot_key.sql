-- The identity function. It marks a join in which one user or item can produce most of the rows, so
-- that Spark splits that key over several tasks.
CREATE OR REPLACE MACRO _recsql.hot_key(join_key) AS join_key;
