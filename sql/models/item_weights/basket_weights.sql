-- w(i,j) as in item_weights.sql, but fitted on orders or sessions in place of users.
CREATE OR REPLACE TABLE _recsql.basket_weights (
    item_id ${item_type},
    other_item_id ${item_type},
    weight DOUBLE
);
