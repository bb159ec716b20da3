-- Every item: those with ratings, and those that are only in the catalogue.
-- catalogue.sql explains why this is a macro and not a view.
CREATE OR REPLACE MACRO _recsql.known_items() AS TABLE
    SELECT id FROM _recsql.item_totals
    UNION
    SELECT _recsql.item_key(item_id) AS id FROM _recsql.catalogue()
    WHERE _recsql.item_key(item_id) IS NOT NULL;
