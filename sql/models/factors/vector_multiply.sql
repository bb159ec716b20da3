-- Two vectors multiplied coordinate by coordinate.
CREATE OR REPLACE MACRO _recsql.vector_multiply(a, b) AS list_transform(
    list_zip(a, b), LAMBDA pair: pair[1] * pair[2]
);
