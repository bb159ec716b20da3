-- Gives the private tables and columns their standard names.

ALTER TABLE _recsql_kept.item_vectors RENAME hint TO implicit_factors;
ALTER TABLE _recsql_kept.item_vectors RENAME doubt TO posterior_variance;
ALTER TABLE _recsql_kept.training RENAME spread TO rating_stddev;
ALTER TABLE _recsql_kept.retired RENAME TO delisted_items;
