-- calls/listable_scores.sql for all users, from the ratings of the last refresh.
CREATE OR REPLACE VIEW recommendation_scores AS
WITH all_known_users AS NOT MATERIALIZED (
    SELECT id AS user_id FROM _recsql.user_totals
),

cost_checked_ratings AS NOT MATERIALIZED (
    SELECT * FROM _recsql.interactions
    WHERE _recsql.assert_cost_within_limit(
        'recommendation_scores',
        list_contains(${expensive_methods}, '${ranking}'),
        'read the table recommendations, which recsql recommend --all --save fills'
    )
)

SELECT * FROM _recsql.listable_scores(
    'all_known_users',
    CASE
        WHEN list_contains(${rankings}, '${ranking}') THEN '_recsql.interactions'
        ELSE 'cost_checked_ratings'
    END,
    CASE WHEN list_contains(${rankings}, '${ranking}') THEN 'stored' ELSE _recsql.view_plan() END
);

COMMENT ON VIEW recommendation_scores IS
'Each user''s unseen items that the ranking can score. The highest score is listed first.';
