-- Updates and checks the typed ratings, their totals and the parameters.

-- name: update_interactions
-- Applies `_edits` to `interactions` and to its checksum.
MERGE INTO _recsql.interactions USING _edits
    ON interactions.user_id = _edits.user_id AND interactions.item_id = _edits.item_id
WHEN MATCHED AND _edits.rating IS NULL THEN DELETE
WHEN MATCHED THEN UPDATE SET rating = _edits.rating
WHEN NOT MATCHED THEN INSERT VALUES (_edits.user_id, _edits.item_id, _edits.rating);

UPDATE _recsql.build SET fingerprint = fingerprint + $fingerprint, edits = edits + $edit_count;

-- name: update_totals
-- Recomputes the totals of each user, or item, in `ids` from its own ratings.
DELETE FROM _recsql.${side}_totals
WHERE id IN $ids;

INSERT INTO _recsql.${side}_totals
SELECT * FROM _recsql.totals('_recsql.${side}_rating_vectors')
WHERE id IN $ids;

-- name: check_id_types
-- Whether no user, or no item, still has an id of the current id type, so that a narrower type
-- fits.
SELECT
    (
        $user_id_type > 1 AND NOT EXISTS (
            SELECT * FROM _recsql.user_totals
            WHERE _recsql.classify_id(CAST(id AS VARCHAR)) = $user_id_type
        )
    ) OR (
        $item_id_type > 1 AND NOT EXISTS (
            SELECT * FROM _recsql.known_items()
            WHERE _recsql.classify_id(CAST(id AS VARCHAR)) = $item_id_type
        )
    ) AS can_narrow;

-- name: check_interactions
-- The ratings that are missing from `interactions`, or are in it twice.
SELECT
    greatest(
        count(*),
        (SELECT count(*) FROM _recsql.interactions)
        - (SELECT count(*) FROM _recsql.current_ratings())
    ) AS differences,
    min(raw_user_id || ', ' || raw_item_id) AS example
FROM _edits;

-- name: check_parameters
-- Whether the stored mu and scale are those of the ratings themselves.
WITH expected AS (
    SELECT
        favg(rating) AS mu,
        $feedback <> 'implicit' AND count(*) < 100 AND bool_and(rating BETWEEN 1 AND 5)
            AS has_default_scale,
        coalesce(list_min($scale), if(has_default_scale, 1, min(rating))) AS low,
        coalesce(list_max($scale), if(has_default_scale, 5, max(rating))) AS high
    FROM _recsql.interactions
)

SELECT
    1 - count(*) AS differences,
    'mu or the scale' AS example
FROM expected
INNER JOIN _recsql.parameters
    ON
        expected.low IS NOT DISTINCT FROM parameters.low
        AND expected.high IS NOT DISTINCT FROM parameters.high
WHERE
    parameters.mu IS NOT DISTINCT FROM expected.mu
    OR abs(parameters.mu - expected.mu) <= 1e-9 * (1 + abs(expected.mu));
