-- The ratings that the models should be built from: the table `ratings`.
CREATE OR REPLACE MACRO _recsql.current_ratings() AS TABLE
    SELECT * FROM main.ratings;
