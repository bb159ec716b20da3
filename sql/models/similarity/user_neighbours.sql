-- For each pair (x,j), the neighbours of x among the other users who rated j.
CREATE OR REPLACE MACRO _recsql.user_neighbours(pairs, user_history, plan) AS TABLE
    WITH requested_user_vectors AS (
        SELECT
            history.user_id AS id,
            history.join_key AS coordinate,
            history.rating
        FROM _recsql.within_cluster(user_history, user_history, plan) AS history
        INNER JOIN _recsql.requested_users(pairs, plan) AS query_user
            ON history.user_id = query_user.user_id
    ),

    requested_user_totals AS NOT MATERIALIZED (
        SELECT * FROM _recsql.query_user_totals(user_history, plan)
    ),

    all_users AS NOT MATERIALIZED (
        SELECT
            CAST(NULL AS ${item_type}) AS partition_id,
            user_id AS id,
            join_key AS coordinate,
            rating
        FROM _recsql.within_cluster('_recsql.interactions', '_recsql.interactions', 'stored')
    ),

    -- Under the plan 'by_item', the raters are partitioned by item: see source_items.sql.
    raters_by_item AS (
        SELECT all_users.* REPLACE (rater.item_id AS partition_id) FROM all_users
        INNER JOIN _recsql.interactions AS rater ON all_users.id = rater.user_id
    ),

    user_similarities AS (
        SELECT * FROM _recsql.similarity(
            'requested_user_vectors',
            'requested_user_totals',
            CASE plan WHEN 'by_item' THEN 'raters_by_item' ELSE 'all_users' END,
            '_recsql.user_totals'
        )
    ),

    raters AS (
        SELECT
            requested.user_id,
            requested.item_id,
            nullif(rater.user_id, requested.user_id) AS source_id,
            rater.rating
        FROM _recsql.within_cluster(pairs, user_history, plan) AS requested
        INNER JOIN _recsql.within_cluster(
            '_recsql.interactions', '_recsql.interactions', 'stored'
        ) AS rater ON _recsql.hot_key(requested.join_key) = rater.join_key
    ),

    user_weights AS (
        SELECT * FROM _recsql.rank_neighbours(
            'user_similarities', '${similarity}', ${numeric_users}
        )
    ),

    pair_neighbours AS (
        SELECT
            raters.*,
            weights.weight,
            weights.neighbour_rank
        FROM raters
        INNER JOIN user_weights AS weights
            ON raters.user_id = weights.id AND raters.source_id = weights.other_id
    ),

    -- Does not join `pairs`, so each id column has one source to which a filter is pushed down.
    all_pair_neighbours AS (
        SELECT
            weights.id AS user_id,
            CASE plan WHEN 'by_item' THEN weights.partition_id ELSE rater.item_id END AS item_id,
            rater.user_id AS source_id,
            rater.rating,
            weights.weight,
            weights.neighbour_rank
        FROM user_weights AS weights
        INNER JOIN _recsql.interactions AS rater ON weights.other_id = rater.user_id
        WHERE plan <> 'by_item' OR weights.partition_id = rater.item_id
    )

    SELECT * FROM _recsql.nearest_neighbours(
        CASE WHEN _recsql.is_view_plan(plan) THEN 'all_pair_neighbours' ELSE 'pair_neighbours' END,
        pairs,
        plan
    );
