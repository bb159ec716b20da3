-- p(x,j) = b(x,j) + the sum of weight(m) * shift(m,x,j) over up to three component methods m, where
-- the shift is m's prediction minus b(x,j), if m has terms for the pair.
-- scripts/training/blend.sql fits the weights on ratings held out from the components.
-- @needs item_vectors blend_weights item_neighbours item_features
-- @term_label method
CREATE OR REPLACE MACRO _recsql.blend(pairs, user_history, plan) AS TABLE
    WITH mf_terms AS (
        SELECT * FROM _recsql.mf(pairs, user_history, plan)
    ),

    item_knn_terms AS (
        SELECT * FROM _recsql.item_knn_baseline(pairs, user_history, plan)
    ),

    content_terms AS (
        SELECT * FROM _recsql.content(pairs, user_history, plan)
    ),

    component_scores AS (
        SELECT
            'mf' AS part,
            *
        FROM _recsql.weighted_average('mf_terms')
        UNION ALL
        SELECT
            'item-knn-baseline' AS part,
            *
        FROM _recsql.weighted_average('item_knn_terms')
        WHERE list_contains(${blend_parts}, 'item-knn-baseline')
        UNION ALL
        SELECT
            'content' AS part,
            *
        FROM _recsql.weighted_average('content_terms')
        WHERE list_contains(${blend_parts}, 'content')
    ),

    components AS (
        SELECT
            *,
            -- `content` ignores the item's ratings, so its shift excludes the item bias.
            score - baseline + CASE WHEN part = 'content' THEN item_bias ELSE 0 END AS shift
        FROM _recsql.baselines('component_scores', user_history, plan)
    )

    SELECT
        components.user_id,
        components.item_id,
        components.part AS source_id,
        components.score AS rating,
        components.baseline AS prediction_offset,
        1 AS weight,
        -- The caller averages the terms, so multiply by their count to get a sum.
        blend_weights.weight * components.shift * count(*) OVER same_pair AS estimate,
        max(components.support) OVER same_pair / count(*) OVER same_pair AS support,
        components.shift
    FROM components
    LEFT JOIN _recsql_kept.blend_weights ON components.part = blend_weights.part
    WINDOW same_pair AS (PARTITION BY components.user_id, components.item_id);
