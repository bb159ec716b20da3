-- jaccard, cosine and pearson between two items, from similarity.sql. Computed at query time.
CREATE OR REPLACE VIEW item_similarity AS
WITH all_similarities AS (
    SELECT * FROM _recsql.similarity(
        '_recsql.item_rating_vectors', '_recsql.item_totals', '_recsql.item_rating_vectors',
        '_recsql.item_totals'
    )
)

SELECT
    id AS item_id,
    other_id AS other_item_id,
    common,
    jaccard,
    cosine,
    pearson
FROM _recsql.select_preview_form(
    _recsql.is_preview('item_similarity'),
    'all_similarities', '_recsql.item_similarity_for_items', '_recsql.item_totals'
);

COMMENT ON VIEW item_similarity IS
'Similarities, not shrunk, between items with a rating in common. Filter it by item_id.';
