-- Whether `number_text` proves that its source has decimal commas: 3,5 does, and 1,234 does not.
CREATE OR REPLACE MACRO _recsql.proves_decimal_comma(number_text) AS CASE
    WHEN contains(number_text, ',')
        THEN NOT regexp_matches(number_text, '^\D?[1-9]\d{0,2}(,\d{3})+(\.|$)')
    ELSE FALSE
END;
