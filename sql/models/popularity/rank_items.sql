-- The items in `scored` that `item_filters` does not hide, ranked by score.
CREATE OR REPLACE MACRO _recsql.rank_items(scored, item_filters) AS TABLE
    SELECT
        entry.*,
        row_number() OVER (
            ORDER BY
                round(entry.score, 13) DESC,
                _recsql.id_sort_key(entry.item_id, ${numeric_items}) ASC,
                entry.item_id ASC
        ) AS rank
    FROM query_table(scored) AS entry
    ANTI JOIN query_table(item_filters) AS item_filter
        ON entry.item_id = item_filter.id AND item_filter.is_hidden;
