-- b = sum(r - mu) / (n + damping), over the n ratings of a user or an item; 0 if it has none.
CREATE OR REPLACE MACRO _recsql.bias(rating_sum, n, global_mean, damping_term) AS coalesce(
    (rating_sum - n * global_mean) / (n + damping_term), 0
);
