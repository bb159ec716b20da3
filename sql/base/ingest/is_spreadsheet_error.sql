-- Whether `cell` is a spreadsheet's formula error, such as #N/A or #DIV/0!.
CREATE OR REPLACE MACRO _recsql.is_spreadsheet_error(cell) AS CASE
    WHEN starts_with(cell, '#')
        THEN
            regexp_matches(
                cell, '^#(N/A|NV|(DIV/0|REF|VALUE|NUM|NULL|SPILL|CALC|ERROR)!|NAME[?]|##+)$'
            )
    ELSE FALSE
END;
