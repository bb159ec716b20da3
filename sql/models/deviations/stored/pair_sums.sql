-- sum_pairs for every item_id < other_item_id with a common rater: half of the matrix.
-- Sums, not means, so that a change is an addition. scripts/models/deviations.sql fills it.
CREATE OR REPLACE TABLE _recsql.pair_sums (
    item_id ${item_type},
    other_item_id ${item_type},
    card INTEGER,
    diff DOUBLE,
    like_card INTEGER,
    like_diff DOUBLE,
    dislike_card INTEGER,
    dislike_diff DOUBLE
);
