-- Each user's list from `candidate_relation`, without backfill, so it may have fewer than
-- `list_length` items. Its source is `method_name`.
CREATE OR REPLACE MACRO _recsql.personalized_top_n(
    method_name, candidate_relation, item_filters, max_per_group, list_length
) AS TABLE
    WITH ranked_candidates AS (
        SELECT
            *,
            method_name AS source
        FROM _recsql.top_n(
            candidate_relation, item_filters, CASE max_per_group WHEN 0 THEN list_length END
        )
    )

    SELECT * FROM _recsql.cap_per_group(
        'ranked_candidates', item_filters, max_per_group, list_length
    );
