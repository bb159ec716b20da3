-- a + scalar * b, for two vectors a and b.
CREATE OR REPLACE MACRO _recsql.vector_axpy(a, scalar, b) AS list_transform(
    list_zip(a, b), LAMBDA pair: pair[1] + scalar * pair[2]
);
