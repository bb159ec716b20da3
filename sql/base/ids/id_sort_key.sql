-- Ties go to the lower id, numerically if all ids are numbers: sort by this key, then by the id.
CREATE OR REPLACE MACRO _recsql.id_sort_key(raw_id, has_numeric_text_ids) AS CASE
    WHEN has_numeric_text_ids THEN TRY_CAST(raw_id AS DOUBLE)
END;
