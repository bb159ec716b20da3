-- A similarity weight rounded to 12 decimals, the precision at which weights are compared.
CREATE OR REPLACE MACRO _recsql.rounded_similarity(unrounded) AS round(unrounded, 12);
