-- The problem with a row's time, or NULL. `time_value` is `time_text` parsed, or NULL if that
-- failed.
CREATE OR REPLACE MACRO _recsql.find_time_problem(time_text, time_value) AS CASE
    WHEN time_text IS NULL THEN NULL
    WHEN _recsql.is_far_future(time_value) THEN 'future'
    WHEN time_value IS NOT NULL THEN NULL
    WHEN regexp_matches(time_text, '^(19|20)[0-9]{2}([-/.,]?[0-9]{1,2})?([.]0+)?$') THEN 'year'
    WHEN regexp_matches(time_text, '^([0-9]{1,2}|[A-Za-z]+)[-/. ](19|20)[0-9]{2}$') THEN 'year'
    ELSE 'time'
END;
