-- r(x,i) with mean(x). The sign of `centred` says whether x likes (+) or dislikes (-) the item.
CREATE OR REPLACE MACRO _recsql.centred_ratings(user_history, plan) AS TABLE
    SELECT
        history.user_id,
        history.item_id,
        history.rating,
        totals.mean,
        totals.tolerance,
        _recsql.centre_rating(history.rating, totals.mean, totals.tolerance) AS centred
    FROM query_table(user_history) AS history
    INNER JOIN _recsql.query_user_totals(user_history, plan) AS totals
        ON history.user_id = totals.id;
