-- The ratings that the models should be built from: those derived from the table `events`.
CREATE OR REPLACE MACRO _recsql.current_ratings() AS TABLE
    SELECT * FROM _recsql.events_as_ratings('main.events');
