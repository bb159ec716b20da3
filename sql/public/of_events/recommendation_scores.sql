-- calls/listable_scores.sql for all users, from the current events.
CREATE OR REPLACE VIEW recommendation_scores AS
WITH visible_event_log AS NOT MATERIALIZED (
    SELECT * REPLACE (_recsql.user_key(user_id) AS user_id) FROM _recsql.visible_events()
),

all_user_histories AS NOT MATERIALIZED (
    SELECT * FROM _recsql.event_histories(
        'visible_event_log', CASE WHEN ${repeats} THEN 'repeats' ELSE 'stored' END
    )
),

-- A second scan: sharing `visible_event_log` would stop filters on users from being pushed down.
all_event_users AS NOT MATERIALIZED (
    SELECT DISTINCT _recsql.user_key(user_events.user_id) AS user_id
    FROM _recsql.visible_events() AS user_events
    WHERE _recsql.user_key(user_events.user_id) IS NOT NULL
)

SELECT * FROM _recsql.listable_scores(
    'all_event_users', 'all_user_histories', CASE WHEN ${repeats} THEN 'repeats' ELSE 'stored' END
);

COMMENT ON VIEW recommendation_scores IS
'Each user''s unseen items that the ranking can score. The highest score is listed first.';
