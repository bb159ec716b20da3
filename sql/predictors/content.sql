-- p(x,j) = mu + b_x + sum(rarity(f) * affinity(x,f)) / sum(rarity(f)), over the features f of j
-- that are also on an item that x rated, where
--     affinity(x,f) = sum(r(x,i) - mu - b_x) / (n + 5), over x's n other items i that have f.
-- No other user's rating of j is used, so j may have no ratings.
-- @needs item_features
-- @term_label feature
-- @offset_label mean and user bias
-- @lists unrated
CREATE OR REPLACE MACRO _recsql.content(pairs, user_history, plan) AS TABLE
    WITH feature_sums AS (
        SELECT
            history.user_id,
            rated_features.coordinate AS feature,
            count(*) AS item_count,
            sum(history.rating) AS total
        FROM query_table(user_history) AS history
        INNER JOIN _recsql.requested_users(pairs, plan) AS query_user
            ON history.user_id = query_user.user_id
        INNER JOIN _recsql.item_features AS rated_features ON history.item_id = rated_features.id
        GROUP BY history.user_id, rated_features.coordinate
    ),

    without_j AS (
        SELECT
            requested.user_id,
            requested.item_id,
            feature_sums.feature,
            item_feature.rating AS rarity,
            requested.mu + requested.user_bias AS user_baseline,
            feature_sums.item_count - CASE WHEN own_rating.rating IS NULL THEN 0 ELSE 1 END
                AS item_count,
            feature_sums.total - coalesce(own_rating.rating, 0) AS total
        FROM _recsql.baselines(pairs, user_history, plan) AS requested
        LEFT JOIN query_table(user_history) AS own_rating USING (user_id, item_id)
        INNER JOIN _recsql.item_features AS item_feature ON requested.item_id = item_feature.id
        INNER JOIN feature_sums
            ON
                requested.user_id = feature_sums.user_id
                AND item_feature.coordinate = feature_sums.feature
    )

    SELECT
        user_id,
        item_id,
        feature AS source_id,
        total / item_count AS rating,
        user_baseline AS prediction_offset,
        rarity AS weight,
        (total - item_count * user_baseline) / (item_count + 5) AS estimate,
        1 AS support
    FROM without_j
    WHERE item_count > 0;
