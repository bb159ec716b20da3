-- n_x, sum(r(x,.)) and mean(x) for every user.
CREATE OR REPLACE TABLE _recsql.user_totals AS
SELECT * FROM _recsql.totals('_recsql.user_rating_vectors')
ORDER BY id;
