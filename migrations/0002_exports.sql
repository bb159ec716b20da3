-- Has a row only in a file that `export` wrote: a checksum of the tables that it was given.
-- A later export replaces the file only while that still holds.
CREATE TABLE _recsql_kept.exported (checksum HUGEINT NOT NULL);
