-- Whether `number` is a year from 1900 to 2099 followed by log10(`shift`) more digits.
CREATE OR REPLACE MACRO _recsql.begins_with_year(number, shift) AS
number >= 1900 * shift AND number < 2100 * shift;
