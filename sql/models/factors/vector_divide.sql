-- One vector divided by another, coordinate by coordinate.
CREATE OR REPLACE MACRO _recsql.vector_divide(a, b) AS list_transform(
    list_zip(a, b), LAMBDA pair: pair[1] / pair[2]
);
