-- Whether the running query selects from `view_name` with a LIMIT, and has no filter or join
-- keyword.
CREATE OR REPLACE MACRO _recsql.is_preview(view_name) AS
regexp_matches(
    _recsql.normalized_current_query(),
    '(?s)\bfrom\s*([^,()]*\.)?' || view_name || '\b.*\b(limit|fetch)\b'
)
AND NOT regexp_matches(_recsql.normalized_current_query(), '\b(where|having|qualify|join)\b');
