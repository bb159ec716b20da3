-- The quickest form of a method for scoring many items of each user, with no stored pairs.
CREATE OR REPLACE MACRO _recsql.form_for_many_items() AS 'factorised';
