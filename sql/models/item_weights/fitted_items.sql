-- Each item's rating count and mean when the weights with it as their target were fitted.
CREATE OR REPLACE TABLE _recsql.fitted_items (
    id ${item_type},
    ratings BIGINT,
    mean DOUBLE
);
