-- `lists` with a NULL prediction, since implicit feedback has no ratings to predict.
CREATE OR REPLACE MACRO _recsql.with_predictions(lists, predictor, user_history, plan) AS TABLE
    SELECT
        *,
        CAST(NULL AS DOUBLE) AS prediction
    FROM query_table(lists);
