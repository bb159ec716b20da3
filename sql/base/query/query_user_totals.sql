-- totals.sql for the users in `user_history`: stored, or computed now for anonymous users.
CREATE OR REPLACE MACRO _recsql.query_user_totals(user_history, plan) AS TABLE
    WITH anonymous_user_ratings AS (
        SELECT
            user_id AS id,
            rating
        FROM query_table(user_history)
    ),

    anonymous_user_totals AS (
        SELECT * FROM _recsql.totals('anonymous_user_ratings')
    )

    SELECT * FROM query_table(
        CASE plan WHEN 'anonymous' THEN 'anonymous_user_totals' ELSE '_recsql.user_totals' END
    );
