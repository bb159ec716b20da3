-- neighbour_weights.sql, with the `neighbour_rank` of each row within its id: highest weight first,
-- ties to the lower id. For `partition_id`, see source_items.sql.
CREATE OR REPLACE MACRO _recsql.rank_neighbours(
    similarities, similarity_name, has_numeric_text_ids
) AS TABLE
    SELECT
        *,
        row_number() OVER (
            PARTITION BY id, partition_id
            ORDER BY
                rounded_similarity DESC,
                _recsql.id_sort_key(other_id, has_numeric_text_ids) ASC,
                other_id ASC
        ) AS neighbour_rank
    FROM _recsql.neighbour_weights(similarities, similarity_name);
