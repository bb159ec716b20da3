-- n_i, sum(r(.,i)) and mean(i) for every item that has a rating.
CREATE OR REPLACE TABLE _recsql.item_totals AS
SELECT * FROM _recsql.totals('_recsql.item_rating_vectors')
ORDER BY id;
