-- w(i,j) for carts and related items: i's basket weights, or its item weights if it has none.
CREATE OR REPLACE VIEW _recsql.cart_weights AS
SELECT * FROM _recsql.basket_weights
UNION ALL
SELECT * FROM _recsql.item_weights
ANTI JOIN _recsql.basket_weights USING (item_id);
