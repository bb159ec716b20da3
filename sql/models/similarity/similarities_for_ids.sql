-- similarity.sql between the `vectors` named in `ids` and all the others.
CREATE OR REPLACE MACRO _recsql.similarities_for_ids(ids, vectors, totals) AS TABLE
    WITH requested_vectors AS (
        SELECT entries.* FROM query_table(vectors) AS entries
        INNER JOIN query_table(ids) AS requested ON entries.id = requested.id
    )

    SELECT * FROM _recsql.similarity('requested_vectors', totals, vectors, totals);
