-- Each user as a sparse vector: r(id, coordinate).
CREATE OR REPLACE VIEW _recsql.user_rating_vectors AS
SELECT
    user_id AS id,
    item_id AS coordinate,
    rating
FROM _recsql.interactions;
