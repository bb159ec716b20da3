-- score(x,j) = (sum(s(x,i) * w(i,j)) + repeat_weight * s(x,j)) * lift(j)^lift_exponent,
-- over x's items i. The events are read at query time, so a new one counts at once. An anonymous
-- user's cart uses the basket weights. models/item_weights/fit/ fits w and the hyperparameters.
-- @needs item_weights
-- @settings second_hop popularity_penalty ridge_penalty ridge_neighbours
CREATE OR REPLACE MACRO _recsql.item_ridge(query_users, user_history, plan, result) AS TABLE
    WITH interests AS NOT MATERIALIZED (
        SELECT
            user_id,
            item_id,
            strength AS interest,
            event_count
        FROM _recsql.query_user_history(query_users, user_history)
        WHERE strength > 0
    ),

    contributions AS NOT MATERIALIZED (
        SELECT
            user_id,
            item_id,
            'item' AS kind,
            source_id,
            interest,
            score
        FROM
            _recsql.score_contributions(
                'interests',
                CASE plan
                    WHEN 'anonymous' THEN '_recsql.cart_weights' ELSE '_recsql.item_weights'
                END
            )
        UNION ALL
        SELECT
            interests.user_id,
            interests.item_id,
            'habit' AS kind,
            interests.item_id AS source_id,
            interests.interest,
            interests.interest * hyperparameters.repeat_weight AS score
        FROM interests
        INNER JOIN _recsql.hyperparameters ON hyperparameters.list_plan = plan
        WHERE plan = 'repeats' OR interests.event_count = 0
    ),

    boosts AS NOT MATERIALIZED (
        SELECT
            trends.id,
            pow(trends.lift, hyperparameters.lift_exponent) AS boost
        FROM _recsql.trends
        INNER JOIN _recsql.hyperparameters ON hyperparameters.list_plan = plan
        WHERE trends.lift <> 1
    ),

    terms AS (
        SELECT
            contributions.* EXCLUDE (interest, score),
            contributions.interest AS rating,
            contributions.score * coalesce(boosts.boost, 1) / contributions.interest AS weight,
            contributions.score * coalesce(boosts.boost, 1) AS score
        FROM contributions
        LEFT JOIN boosts ON contributions.item_id = boosts.id
    ),

    contribution_sums AS (
        SELECT
            user_id,
            item_id,
            sum(score) AS total
        FROM contributions
        GROUP BY user_id, item_id
    ),

    scores AS (
        SELECT
            contribution_sums.user_id,
            contribution_sums.item_id,
            contribution_sums.total * coalesce(boosts.boost, 1) AS score
        FROM contribution_sums
        LEFT JOIN boosts ON contribution_sums.item_id = boosts.id
        WHERE contribution_sums.total > 1e-12
    )

    SELECT * FROM query_table(result);
