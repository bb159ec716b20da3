-- The rows of a computed view, which are the same in either form. `full_relation` benefits from
-- filter pushdown but not from a LIMIT; evaluate_in_stages.sql benefits only from a LIMIT.
CREATE OR REPLACE MACRO _recsql.select_preview_form(
    is_staged, full_relation, macro_name, ids
) AS TABLE
    WITH staged AS (
        SELECT * FROM _recsql.evaluate_in_stages(macro_name, ids)
    )

    SELECT * FROM query_table(CASE WHEN is_staged THEN 'staged' ELSE full_relation END);
