-- score(x,j) = the sum of s(x,i) * the cosine between the features of i and j, over x's items i.
-- No events with j are used, so j may have none. A term is one feature's contribution.
-- @needs item_features
CREATE OR REPLACE MACRO _recsql.shared_features(query_users, user_history, plan, result) AS TABLE
    WITH unit_features AS NOT MATERIALIZED (
        SELECT
            features.id,
            features.coordinate,
            features.rating / norms.norm AS amount
        FROM _recsql.item_features AS features
        INNER JOIN _recsql.totals('_recsql.item_features') AS norms ON features.id = norms.id
    ),

    user_profiles AS (
        SELECT
            history.user_id,
            unit_features.coordinate,
            sum(history.strength * unit_features.amount) AS affinity
        FROM _recsql.query_user_history(query_users, user_history) AS history
        INNER JOIN unit_features ON history.item_id = unit_features.id
        WHERE history.strength > 0
        GROUP BY history.user_id, unit_features.coordinate
    ),

    terms AS NOT MATERIALIZED (
        SELECT
            user_profiles.user_id,
            unit_features.id AS item_id,
            'feature' AS kind,
            user_profiles.coordinate AS source_id,
            user_profiles.affinity * unit_features.amount AS score
        FROM user_profiles
        INNER JOIN unit_features ON user_profiles.coordinate = unit_features.coordinate
    ),

    scores AS (
        SELECT
            user_id,
            item_id,
            sum(terms.score) AS score
        FROM terms
        GROUP BY user_id, item_id
    )

    SELECT * FROM query_table(result);
