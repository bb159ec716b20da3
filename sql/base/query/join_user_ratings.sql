-- For each pair (x,j) and each i in S(x), the cell (j,i) of the item matrix `cells`, with r(x,i).
-- DuckDB pushes an IN or OR filter down only on its own column, not across a join's equalities. So
-- a view plan does not join `pairs`: the item comes from the cells, and under 'by_user' the user is
-- the cells' `partition_id`.
CREATE OR REPLACE MACRO _recsql.join_user_ratings(cells, pairs, user_history, plan) AS TABLE
    WITH joined_on_pairs AS (
        SELECT
            history.user_id,
            history.rating,
            history.mean,
            history.centred,
            cell.*
        FROM _recsql.pair_user_ratings(pairs, user_history, plan) AS history
        INNER JOIN query_table(cells) AS cell
            ON history.item_id = cell.item_id AND history.other_item_id = cell.other_item_id
    ),

    joined_on_partition AS (
        SELECT
            cell.partition_id AS user_id,
            history.rating,
            history.mean,
            history.centred,
            cell.*
        FROM query_table(cells) AS cell
        INNER JOIN _recsql.centred_ratings(user_history, plan) AS history
            ON cell.partition_id = history.user_id AND cell.other_item_id = history.item_id
    ),

    joined_on_item AS (
        SELECT
            history.* EXCLUDE (item_id, tolerance),
            cell.*
        FROM query_table(cells) AS cell
        INNER JOIN _recsql.centred_ratings(user_history, plan) AS history
            ON cell.other_item_id = history.item_id
    )

    SELECT * FROM query_table(
        CASE plan
            WHEN 'by_user' THEN 'joined_on_partition'
            WHEN 'by_item' THEN 'joined_on_item'
            ELSE 'joined_on_pairs'
        END
    );
