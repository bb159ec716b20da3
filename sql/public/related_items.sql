-- The items with the highest item weights from each item, from rank_related_items.sql.
CREATE OR REPLACE VIEW related_items AS
SELECT * FROM _recsql.rank_related_items('_recsql.default_item_filters');

COMMENT ON VIEW related_items IS
'For each item, the most related items by the weights of the item-ridge ranking.';
