-- A vector multiplied by a number.
CREATE OR REPLACE MACRO _recsql.vector_scale(a, scalar) AS list_transform(
    a, LAMBDA coordinate: coordinate * scalar
);
