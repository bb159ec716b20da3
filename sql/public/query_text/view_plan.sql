-- The plan for a view of pairs: by item if the running query filters on items alone.
CREATE OR REPLACE MACRO _recsql.view_plan() AS CASE
    WHEN
        _recsql.has_constant_filter(_recsql.normalized_current_query(), 'item_id')
        AND NOT _recsql.has_constant_filter(_recsql.normalized_current_query(), 'user_id')
        THEN 'by_item'
    ELSE 'by_user'
END;
