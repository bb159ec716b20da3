-- w(j,i) between the items j in `pairs` and the items i that their users have rated.
CREATE OR REPLACE MACRO _recsql.weights_between_items(pairs, user_history, plan) AS TABLE
    WITH requested_item_vectors AS (
        SELECT item_rating_vectors.* FROM _recsql.item_rating_vectors
        INNER JOIN _recsql.requested_items(pairs, plan) AS requested
            ON item_rating_vectors.id = requested.item_id
    ),

    rated_items AS (
        SELECT
            sources.partition_id,
            rater.item_id AS id,
            rater.user_id AS coordinate,
            rater.rating
        FROM _recsql.interactions AS rater
        INNER JOIN _recsql.source_items(pairs, user_history, plan) AS sources
            ON rater.item_id = sources.item_id
    ),

    item_similarities AS (
        SELECT * FROM _recsql.similarity(
            'requested_item_vectors', '_recsql.item_totals', 'rated_items', '_recsql.item_totals'
        )
    )

    SELECT * FROM _recsql.rank_neighbours('item_similarities', '${similarity}', ${numeric_items});
