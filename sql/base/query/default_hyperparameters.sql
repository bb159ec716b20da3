-- Default item-ridge hyperparameters for each list plan: the time decay of the query user's events,
-- the weight of the user's own items (`repeat_weight`) and the exponent of an item's lift
-- (`lift_exponent`). They apply unless models/item_weights/fit/hyperparameters.sql finds better
-- values. `configured_half_life` overrides the default half-life unless it is NULL.
CREATE OR REPLACE MACRO _recsql.default_hyperparameters(configured_half_life) AS TABLE
    SELECT
        list_plan,
        CAST(coalesce(configured_half_life, default_row.half_life) AS DOUBLE) AS half_life,
        CAST(0.03 AS DOUBLE) AS decay_floor,
        CAST(default_row.repeat_weight AS DOUBLE) AS repeat_weight,
        CAST(default_row.lift_exponent AS DOUBLE) AS lift_exponent
    FROM (
        VALUES ('stored', 365, 0.6, 0.3), ('repeats', 365, 10, 0), ('anonymous', 365, 0, 0.1)
    ) AS default_row (list_plan, half_life, repeat_weight, lift_exponent);
