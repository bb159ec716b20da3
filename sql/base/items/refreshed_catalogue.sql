-- The ids and titles in `items` at the last refresh. See catalogue.sql.
CREATE OR REPLACE TABLE _recsql.refreshed_catalogue AS
SELECT
    item_id,
    title
FROM main.items;
