-- score(x,j) = prediction_offset + sum(weight * estimate) / sum(weight), over the terms of (x,j).
CREATE OR REPLACE MACRO _recsql.weighted_average(term_rows) AS TABLE
    SELECT
        user_id,
        item_id,
        min(prediction_offset) + sum(weight * estimate) / sum(weight) AS score,
        CAST(sum(support) AS BIGINT) AS support
    FROM query_table(term_rows)
    GROUP BY user_id, item_id;
