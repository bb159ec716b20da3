-- jaccard, cosine and pearson between two users, from similarity.sql. Computed at query time.
CREATE OR REPLACE VIEW user_similarity AS
WITH all_similarities AS (
    SELECT * FROM _recsql.similarity(
        '_recsql.user_rating_vectors', '_recsql.user_totals', '_recsql.user_rating_vectors',
        '_recsql.user_totals'
    )
)

SELECT
    id AS user_id,
    other_id AS other_user_id,
    common,
    jaccard,
    cosine,
    pearson
FROM _recsql.select_preview_form(
    _recsql.is_preview('user_similarity'),
    'all_similarities', '_recsql.user_similarity_for_users', '_recsql.user_totals'
);

COMMENT ON VIEW user_similarity IS
'Similarities, not shrunk, between users with a rating in common. Filter it by user_id.';
