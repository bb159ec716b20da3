-- Each user's candidates ranked by sort_score, without the items that `item_filters` hides: the
-- first `list_length` of them, or all if `list_length` is NULL.
CREATE OR REPLACE MACRO _recsql.top_n(candidate_relation, item_filters, list_length) AS TABLE
    WITH visible_candidates AS MATERIALIZED (
        SELECT candidate.* FROM query_table(candidate_relation) AS candidate
        ANTI JOIN query_table(item_filters) AS item_filter
            ON candidate.item_id = item_filter.id AND item_filter.is_hidden
    ),

    -- For sort_score alone DuckDB uses a top-n heap. Only the rows at or above the resulting
    -- threshold are then sorted with the tie-breakers.
    top_scores AS (
        SELECT
            user_id,
            sort_score
        FROM visible_candidates
        QUALIFY row_number() OVER (PARTITION BY user_id ORDER BY sort_score DESC) <= list_length
    ),

    thresholds AS (
        SELECT
            user_id,
            min(sort_score) - 2e-11 AS threshold
        FROM top_scores
        GROUP BY user_id
    ),

    above_threshold AS (
        SELECT visible_candidates.* FROM visible_candidates
        INNER JOIN thresholds ON visible_candidates.user_id = thresholds.user_id
        WHERE visible_candidates.sort_score >= thresholds.threshold
    )

    SELECT
        user_id,
        item_id,
        score,
        row_number() OVER (
            PARTITION BY user_id
            ORDER BY
                round(sort_score, 11) DESC,
                _recsql.id_sort_key(item_id, ${numeric_items}) ASC,
                item_id ASC
        ) AS rank
    FROM
        query_table(
            CASE WHEN list_length IS NULL THEN 'visible_candidates' ELSE 'above_threshold' END
        )
    QUALIFY list_length IS NULL OR rank <= list_length;
