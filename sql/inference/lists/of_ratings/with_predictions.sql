-- `lists` with the rating that `predictor` predicts for each item.
CREATE OR REPLACE MACRO _recsql.with_predictions(lists, predictor, user_history, plan) AS TABLE
    SELECT * FROM _recsql.pair_predictions(
        predictor, _recsql.form_for_many_items(), lists, user_history, plan
    );
