-- For each pair (x,j), the neighbours of j among the other items that x rated.
CREATE OR REPLACE MACRO _recsql.item_neighbours(pairs, user_history, plan) AS TABLE
    WITH item_matrix AS (
        SELECT
            id AS item_id,
            other_id AS other_item_id,
            partition_id,
            weight,
            neighbour_rank
        FROM _recsql.weights_between_items(pairs, user_history, plan)
    ),

    item_candidates AS (
        SELECT
            user_id,
            item_id,
            other_item_id AS source_id,
            rating,
            weight,
            neighbour_rank
        FROM _recsql.join_user_ratings('item_matrix', pairs, user_history, plan)
    )

    SELECT * FROM _recsql.nearest_neighbours('item_candidates', pairs, plan);
