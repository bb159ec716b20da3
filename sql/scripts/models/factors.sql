-- Builds, updates and checks the users' vectors.

-- name: fold_in
-- Recomputes the vectors of the users in `relation`.
DELETE FROM _recsql.user_vectors
WHERE id IN (SELECT stale.user_id FROM query_table($relation) AS stale);

INSERT INTO _recsql.user_vectors
WITH stale_user_ratings AS (
    SELECT * FROM _recsql.interactions
    WHERE user_id IN (SELECT stale.user_id FROM query_table($relation) AS stale)
)

SELECT * FROM _recsql.fold_in('stale_user_ratings');

-- name: delete_unrated_items
-- Deletes the learned vectors of items that no longer have a rating.
DELETE FROM _recsql_kept.item_vectors
WHERE item_id NOT IN (SELECT CAST(id AS VARCHAR) FROM _recsql.item_totals);

DELETE FROM _recsql.item_vectors
WHERE id NOT IN (SELECT item_totals.id FROM _recsql.item_totals);

-- name: prepare_comparison
-- The expected user vectors, with a row for each coordinate.
CREATE OR REPLACE TEMP TABLE _expected AS
SELECT
    id,
    generate_subscripts(vector, 1) AS coordinate,
    unnest(vector) AS value
FROM _recsql.fold_in('_recsql.interactions');

-- The same shape for the stored vectors.
CREATE OR REPLACE TEMP VIEW _stored_user_vectors AS
SELECT
    id,
    generate_subscripts(vector, 1) AS coordinate,
    unnest(vector) AS value
FROM _recsql.user_vectors;

-- name: clear_training
-- Deletes everything that `train` learned.
DELETE FROM _recsql_kept.training;
DELETE FROM _recsql_kept.item_vectors;
DELETE FROM _recsql_kept.blend_weights;
