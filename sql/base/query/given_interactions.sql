-- An anonymous user's ratings, with the columns of an event history in which each item was bought
-- once.
CREATE OR REPLACE MACRO _recsql.given_interactions(given) AS TABLE
    SELECT
        *,
        CAST(1 AS DOUBLE) AS strength,
        1 AS event_count
    FROM query_table(given);
