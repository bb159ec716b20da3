-- fold_in.sql for the users in `user_history`: stored, or solved now for anonymous users.
CREATE OR REPLACE MACRO _recsql.query_user_vectors(user_history, plan) AS TABLE
    WITH anonymous_user_vectors AS (
        SELECT * FROM _recsql.fold_in(user_history)
    )

    SELECT * FROM query_table(
        CASE plan WHEN 'anonymous' THEN 'anonymous_user_vectors' ELSE '_recsql.user_vectors' END
    );
