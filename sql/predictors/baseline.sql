-- p(x,j) = b(x,j), of models/bias/baselines.sql. Every method falls back to that for a pair with no
-- terms, so this method returns no terms.
CREATE OR REPLACE MACRO _recsql.baseline(pairs, user_history, plan) AS TABLE
    SELECT
        user_id,
        item_id,
        item_id AS source_id,
        cast(NULL AS DOUBLE) AS rating,
        0 AS prediction_offset,
        1 AS weight,
        0 AS estimate,
        1 AS support
    FROM query_table(pairs)
    WHERE FALSE;
