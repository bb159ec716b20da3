-- (user_id, item_id, score, sort_score) from the ranker or predictor `method_name`. Lists are
-- ordered by sort_score.
CREATE OR REPLACE MACRO _recsql.scored_candidates(
    method_name, query_users, user_history, plan
) AS TABLE
    SELECT * FROM query(format(
        CASE
            WHEN list_contains(${rankings}, method_name)
                THEN 'SELECT *, score AS sort_score FROM _recsql.ranker_output({}, ''scores'')'
            ELSE 'FROM _recsql.candidates_by_prediction({})'
        END,
        format('''{}'', ''{}'', ''{}'', ''{}''', method_name, query_users, user_history, plan)
    ));
