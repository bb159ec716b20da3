-- The item-ridge hyperparameters in use: those of default_hyperparameters.sql, until
-- models/item_weights/fit/hyperparameters.sql replaces them.
CREATE OR REPLACE TABLE _recsql.hyperparameters AS
SELECT * FROM _recsql.default_hyperparameters($half_life);
