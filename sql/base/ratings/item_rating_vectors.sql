-- Each item as a sparse vector: r(coordinate, id).
CREATE OR REPLACE VIEW _recsql.item_rating_vectors AS
SELECT
    item_id AS id,
    user_id AS coordinate,
    rating
FROM _recsql.interactions;
