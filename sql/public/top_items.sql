-- The non-personalised ranking, from popularity_scores.sql.
CREATE OR REPLACE VIEW top_items AS
WITH catalogue_items AS (
    SELECT * FROM _recsql.catalogue()
),

overall_scores AS (
    SELECT * FROM _recsql.popularity_scores('_recsql.interactions')
)

SELECT
    top.rank,
    top.item_id,
    titles.title,
    top.score,
    top.ratings,
    top.positive_share
FROM _recsql.rank_items('overall_scores', '_recsql.default_item_filters') AS top
LEFT JOIN _recsql.titles('catalogue_items') AS titles
    ON CAST(top.item_id AS VARCHAR) = titles.item_id
ORDER BY top.rank;

COMMENT ON VIEW top_items IS
'Items by the Wilson bound for their share of positive ratings, or by their share of the users.';
