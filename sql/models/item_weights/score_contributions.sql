-- interest(x,i) * w(i,j), for each row of `interests` and each item j with a weight from i.
CREATE OR REPLACE MACRO _recsql.score_contributions(interests, weights) AS TABLE
    SELECT
        history.* EXCLUDE (item_id),
        history.item_id AS source_id,
        edge.other_item_id AS item_id,
        edge.weight,
        history.interest * edge.weight AS score
    FROM query_table(interests) AS history
    INNER JOIN query_table(weights) AS edge ON history.item_id = edge.item_id;
