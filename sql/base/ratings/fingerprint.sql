-- One rating's term in an order-independent additive checksum, or 0 if `rating` is NULL.
CREATE OR REPLACE MACRO _recsql.fingerprint(user_id, item_id, rating) AS CASE
    WHEN rating IS NULL THEN 0
    ELSE cast(hash(hash(user_id, item_id, rating)) AS HUGEINT)
END;
