-- The weight of each squared coordinate in one user's or item's loss: the `learned` penalty, plus
-- for a factor `variance_sum`, the summed posterior variances of the vectors that it multiplies.
CREATE OR REPLACE MACRO _recsql.penalties(learned, variance_sum) AS list_prepend(
    learned[1], list_transform(learned[2:], LAMBDA penalty: penalty + variance_sum)
);
