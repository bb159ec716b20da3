-- product(id) = sum(amount * features(other_id)), over the rows (id, other_id, amount) of
-- `amounts`.
-- With errors as the amounts, it is the negative gradient of half the squared error.
-- One column for each coordinate (f1, f2 and so on) is summed several times faster than lists are.
CREATE OR REPLACE MACRO _recsql.sparse_matmul(amounts, feature_vectors) AS TABLE
    WITH feature_columns AS MATERIALIZED (
        SELECT
            id,
            ${feature_columns}
        FROM query_table(feature_vectors)
    ),

    coordinate_sums AS (
        SELECT
            entry.id,
            sum(entry.amount * COLUMNS('^f\d+$'))
        FROM query_table(amounts) AS entry
        INNER JOIN feature_columns ON entry.other_id = feature_columns.id
        GROUP BY entry.id
    )

    SELECT
        id,
        list_value(unpack(COLUMNS('^f\d+$'))) AS product
    FROM coordinate_sums;
