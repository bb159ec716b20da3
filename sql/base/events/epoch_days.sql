-- A timestamp as fractional days since 1970, or NULL outside the years 1000 to 9998.
CREATE OR REPLACE MACRO _recsql.epoch_days(time_value) AS CASE
    WHEN time_value BETWEEN TIMESTAMP '1000-01-01' AND TIMESTAMP '9999-01-01'
        THEN date_diff('microsecond', TIMESTAMP '1970-01-01', time_value) / 864e8
END;
