-- The prediction terms of `method_name`, from its file in predictors/, in the faster `form` if the
-- method has that form. Only this method's query is planned.
CREATE OR REPLACE MACRO _recsql.prediction_terms(
    method_name, form, pairs, user_history, plan
) AS TABLE
    SELECT * FROM query(format(
        'FROM {}(''{}'', ''{}'', ''{}'')',
        CASE
            WHEN list_contains(${untrained}, method_name)
                THEN error(method_name || ' has not been trained; run recsql train.')
            ELSE coalesce(
                ${method_macro},
                error('Unknown method ' || method_name || '; choose from ${methods}.')
            )
        END,
        pairs, user_history, plan
    ));
