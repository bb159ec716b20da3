-- A user's or item's vector as features for the other side: its bias is replaced by 1, which
-- multiplies the other side's bias.
CREATE OR REPLACE MACRO _recsql.vector_features(biased_vector) AS list_prepend(
    1, biased_vector[2:]
);
