-- TRUE, or an error if the running query would compute all of `target_view` and that would take
-- minutes. For each user and item, a costly method aggregates one row per rating of the user.
CREATE OR REPLACE MACRO _recsql.assert_cost_within_limit(target_view, is_costly, advice) AS (
    SELECT
        CASE
            WHEN
                items * CASE WHEN is_costly THEN ratings ELSE 10 * users END > 5e8
                AND _recsql.is_unfiltered(target_view)
                THEN error(format(
                    'This would compute {} for all {:,} users and {:,} items. '
                    || 'Filter it by a constant user_id or item_id, or {}.',
                    target_view, users, items, advice
                ))
            ELSE TRUE
        END
    FROM _recsql.parameters
);
