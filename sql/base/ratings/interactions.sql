-- r(x,i): the ratings that the models were built from, with typed ids.
-- Whatever differs between this and `ratings` is a pending edit.
CREATE OR REPLACE TABLE _recsql.interactions AS
SELECT
    _recsql.user_key(user_id) AS user_id,
    _recsql.item_key(item_id) AS item_id,
    rating
FROM _recsql.current_ratings()
ORDER BY user_id, item_id;
