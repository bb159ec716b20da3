-- dev(j,i) = diff(j,i) / card(j,i), and likewise for the like and dislike splits.
CREATE OR REPLACE MACRO _recsql.average_pairs(sums) AS TABLE
    SELECT
        * EXCLUDE (card, diff, like_card, like_diff, dislike_card, dislike_diff),
        diff / card AS dev,
        cast(card AS INTEGER) AS card,
        like_diff / nullif(like_card, 0) AS like_dev,
        cast(like_card AS INTEGER) AS like_card,
        dislike_diff / nullif(dislike_card, 0) AS dislike_dev,
        cast(dislike_card AS INTEGER) AS dislike_card
    FROM query_table(sums);
