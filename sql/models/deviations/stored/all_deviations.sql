-- The whole matrix from its stored half: card(i,j) = card(j,i) and dev(i,j) = -dev(j,i).
CREATE OR REPLACE VIEW _recsql.all_deviations AS
WITH both_halves AS (
    SELECT * FROM _recsql.pair_sums
    UNION ALL
    SELECT
        other_item_id,
        item_id,
        card,
        0 - diff AS diff,
        like_card,
        0 - like_diff AS like_diff,
        dislike_card,
        0 - dislike_diff AS dislike_diff
    FROM _recsql.pair_sums
)

SELECT * FROM _recsql.average_pairs('both_halves');
