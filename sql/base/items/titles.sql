-- The title of each item in `item_relation`: one row per item, even if `items` has duplicates.
CREATE OR REPLACE MACRO _recsql.titles(item_relation) AS TABLE
    SELECT
        item_id,
        min(title) AS title
    FROM query_table(item_relation)
    GROUP BY item_id;
