-- The items that can be ranked by the predictions of `method_name`: those with at least min_ratings
-- ratings, or all items if the method supports unrated items.
CREATE OR REPLACE MACRO _recsql.eligible_items(method_name) AS TABLE
    SELECT known_items.id
    FROM _recsql.known_items() AS known_items
    LEFT JOIN _recsql.item_totals ON known_items.id = item_totals.id
    CROSS JOIN _recsql.parameters
    WHERE
        item_totals.ratings >= parameters.min_ratings
        OR list_contains(${cold_start_methods}, method_name);
