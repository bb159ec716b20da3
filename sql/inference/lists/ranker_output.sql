-- The output of the ranker `method_name`, from its file in rankers/. `output_name` is 'scores' or
-- 'terms'.
CREATE OR REPLACE MACRO _recsql.ranker_output(
    method_name, query_users, user_history, plan, output_name
) AS TABLE
    SELECT * FROM query(format(
        'FROM {}(''{}'', ''{}'', ''{}'', ''{}'')',
        CASE
            WHEN list_contains(${unfitted_rankers}, method_name)
                THEN error(
                    method_name || ' is not fitted; run recsql config ranking '
                    || method_name || '.'
                )
            ELSE ${ranking_macro}
        END,
        query_users, user_history, plan, output_name
    ));
