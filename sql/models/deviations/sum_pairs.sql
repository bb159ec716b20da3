-- card = the number of users who rated both items; diff = their sum of r(.,j) - r(.,i).
-- `sign_sum` adds the signs of the two centred ratings: 2 is both liked, -2 both disliked.
-- The other columns of `co_ratings` identify the pair.
CREATE OR REPLACE MACRO _recsql.sum_pairs(co_ratings) AS TABLE
    SELECT
        * EXCLUDE (difference, sign_sum),
        count(*) AS card,
        sum(difference) AS diff,
        count_if(sign_sum = 2) AS like_card,
        sum(difference * cast(sign_sum = 2 AS DOUBLE)) AS like_diff,
        count_if(sign_sum = -2) AS dislike_card,
        sum(difference * cast(sign_sum = -2 AS DOUBLE)) AS dislike_diff
    FROM query_table(co_ratings)
    GROUP BY ALL;
