-- score = the fraction of all users who have an item, where a user who only browsed it counts as a
-- fraction of one. Short lists are backfilled by the item's share of recent interest.
-- `user_history` is not read, because the totals suffice.
CREATE OR REPLACE MACRO _recsql.popularity_scores(user_history) AS TABLE
    SELECT
        item_totals.id AS item_id,
        item_totals.ratings * coalesce(trends.mean_strength, 1) / parameters.users AS score,
        item_totals.ratings,
        CAST(1 AS DOUBLE) AS positive_share,
        coalesce(trends.share, 0) AS backfill_score
    FROM _recsql.item_totals
    LEFT JOIN _recsql.trends ON item_totals.id = trends.id
    CROSS JOIN _recsql.parameters;
