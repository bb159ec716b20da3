-- Whether an id is in scientific notation, such as 1.23457E+11. A spreadsheet or a floating-point
-- column has rounded such an id, so distinct ids may have become equal.
CREATE OR REPLACE MACRO _recsql.is_rounded_id(id_text) AS CASE
    WHEN contains(id_text, '+')
        THEN regexp_matches(id_text, '^-?[0-9]([.,][0-9]+)?[eE][+][0-9][0-9]+$')
    ELSE FALSE
END;
