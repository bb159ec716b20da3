-- Whether `plan` is that of a view over all pairs, arranged to push down a filter on users or
-- items.
CREATE OR REPLACE MACRO _recsql.is_view_plan(plan) AS plan IN ('by_user', 'by_item');
