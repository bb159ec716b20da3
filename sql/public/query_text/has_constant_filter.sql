-- Whether `statement` compares a constant with a column whose name matches `column_pattern`.
CREATE OR REPLACE MACRO _recsql.has_constant_filter(statement, column_pattern) AS
regexp_matches(statement, replace(
    -- id = 1, id IN (?, ?), id BETWEEN 1 AND 2, id = BIGINT '1'
    'ID\s*(=+|[<>]=?|in|between|like|is not distinct from)(any|[\s(\[])*(\w*int\w*\s)?\s*[-\d?$]'
    -- id = f(...), but not id = ANY (SELECT ...)
    || '|ID\s*(=+|[<>]=?|between|in\s*\()\s*([b-z]\w*|a[^n]\w*)\('
    -- 1 = id, and a list that contains id
    || '|[\d?](\s*::\w+|\s+as\s+\w+\))?\s*(=+|[<>]=?)\s*(\w+\.)*ID'
    || '|contains\(\s*[\[?$][^()]*ID',
    'ID', '\b(' || column_pattern || ')\b(::\w+|\s+as\s+\w+\))?'
));
