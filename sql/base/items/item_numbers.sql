-- The rated items numbered from 1: small, gapless integers, whatever the ids are.
CREATE OR REPLACE VIEW _recsql.item_numbers AS
SELECT
    id,
    CAST(row_number() OVER (ORDER BY id) AS INTEGER) AS number
FROM _recsql.item_totals;
