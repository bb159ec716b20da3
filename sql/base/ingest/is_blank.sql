-- Whether `cell` is empty or a common placeholder for a missing value.
CREATE OR REPLACE MACRO _recsql.is_blank(cell) AS
upper(cell) IN ('', 'NA', 'NAN', 'N/A', '#N/A', 'NULL', 'NONE', '\N', '(NOT SET)');
