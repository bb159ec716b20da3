-- The timestamp of a new rating: max(`clock`, `replaced_at`), so that it supersedes the rating that
-- it replaces. A `replaced_at` in the far future is ignored.
CREATE OR REPLACE MACRO _recsql.current_rating_time(clock, replaced_at) AS CASE
    WHEN replaced_at > clock AND NOT _recsql.is_far_future(replaced_at) THEN replaced_at
    ELSE clock
END;
