-- w(i,j): the contribution of interest in item i to the score of another item j. The scripts in
-- fit/ compute it, if the configured ranking needs it.
CREATE OR REPLACE TABLE _recsql.item_weights (
    item_id ${item_type},
    other_item_id ${item_type},
    weight DOUBLE
);
