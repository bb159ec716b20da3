-- Each item's related items: those with a positive w(i,j) that `item_filters` does not hide.
CREATE OR REPLACE MACRO _recsql.rank_related_items(item_filters) AS TABLE
    SELECT
        item_id,
        row_number() OVER (
            PARTITION BY item_id
            ORDER BY
                round(weight, 11) DESC,
                _recsql.id_sort_key(other_item_id, ${numeric_items}) ASC,
                other_item_id ASC
        ) AS rank,
        other_item_id,
        weight AS score
    FROM _recsql.cart_weights
    ANTI JOIN query_table(item_filters) AS item_filter
        ON other_item_id = item_filter.id AND item_filter.is_hidden
    WHERE weight > 0;
