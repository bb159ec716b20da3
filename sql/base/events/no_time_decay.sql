-- The time decay under which an event's age does not affect its strength.
CREATE OR REPLACE VIEW _recsql.no_time_decay AS
SELECT
    1e9 AS half_life,
    1 AS decay_floor;
