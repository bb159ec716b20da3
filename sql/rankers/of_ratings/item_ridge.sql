-- score(x,j) = the sum of (s(x,i) - 0.35 * (1 - s(x,i))^2) * w(i,j) over S(x), if positive.
-- So a rating in the lowest fifth of the scale lowers the scores of related items. The ratings are
-- read at query time, so a new one counts at once. models/item_weights/fit/ fits w.
-- @needs item_weights
-- @settings second_hop popularity_penalty ridge_penalty ridge_neighbours
CREATE OR REPLACE MACRO _recsql.item_ridge(query_users, user_history, plan, result) AS TABLE
    WITH normalized_history AS NOT MATERIALIZED (
        SELECT
            history.*,
            least(greatest(_recsql.normalize_rating(history.rating, low, high), 0), 1) AS s
        FROM _recsql.query_user_history(query_users, user_history) AS history
        CROSS JOIN _recsql.parameters
    ),

    interests AS NOT MATERIALIZED (
        SELECT
            *,
            s - 0.35 * (1 - s) * (1 - s) AS interest
        FROM normalized_history
    ),

    terms AS NOT MATERIALIZED (
        SELECT
            *,
            'item' AS kind
        FROM _recsql.score_contributions('interests', '_recsql.item_weights')
    ),

    scores AS (
        SELECT
            user_id,
            item_id,
            sum(terms.score) AS score
        FROM terms
        GROUP BY user_id, item_id
        HAVING sum(terms.score) > 1e-12
    )

    SELECT * FROM query_table(result);
