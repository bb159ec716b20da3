-- The whole deviation matrix, computed at query time. A filter on either item keeps that cheap.
CREATE OR REPLACE VIEW _recsql.all_deviations AS
SELECT * FROM _recsql.deviations_for_items('_recsql.item_totals');
