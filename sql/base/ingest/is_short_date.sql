-- Whether `number` looks like an incomplete or ambiguous date: YYYY, YYYYMM, YYMMDD, DDMMYYYY or
-- MMDDYYYY.
CREATE OR REPLACE MACRO _recsql.is_short_date(number) AS CASE
    WHEN number < 1e5 THEN _recsql.begins_with_year(number, 1)
    WHEN number < 1e6
        THEN
            (_recsql.begins_with_year(number, 100) AND number % 100 BETWEEN 1 AND 12)
            OR (floor(number / 100) % 100 BETWEEN 1 AND 12 AND number % 100 BETWEEN 1 AND 31)
    ELSE
        number < 32e6
        AND floor(number / 1e4) % 100 BETWEEN 1 AND 31
        AND _recsql.begins_with_year(number % 1e4, 1)
END;
