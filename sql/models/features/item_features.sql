-- Each item as a vector of its features, weighted by rarity(f) = ln(1 + items / items with f).
-- Features come from the columns of `items`: each word of a list, a flag that is set, a year's
-- decade, and the value of a text column whose values repeat.
CREATE OR REPLACE TABLE _recsql.item_features AS
WITH column_values AS (
    SELECT
        item_id,
        CASE
            WHEN ends_with(typeof(COLUMNS(* EXCLUDE (item_id))), '[]')
                THEN TRY_CAST(CAST(COLUMNS(* EXCLUDE (item_id)) AS VARCHAR) AS VARCHAR[])
            ELSE [CAST(COLUMNS(* EXCLUDE (item_id)) AS VARCHAR)]
        END
    FROM main.items
),

item_values AS (
    SELECT
        item_id,
        name,
        unnest(words) AS word
    FROM column_values UNPIVOT (words FOR name IN (COLUMNS(* EXCLUDE (item_id))))
),

list_columns AS (
    SELECT column_name FROM duckdb_columns()
    WHERE
        database_name = current_database()
        AND table_name = 'items'
        AND ends_with(data_type, '[]')
),

column_types AS (
    SELECT
        name,
        CASE
            WHEN name IN (SELECT column_name FROM list_columns) THEN 'words'
            WHEN lower(name) = 'year' THEN 'year'
            WHEN bool_and(lower(word) IN ('0', '1', 'true', 'false')) THEN 'flag'
            WHEN name = 'title' OR bool_and(TRY_CAST(word AS DOUBLE) IS NOT NULL) THEN 'other'
            WHEN count(DISTINCT word) < count(word) THEN 'words'
        END AS feature_type
    FROM item_values
    WHERE word IS NOT NULL
    GROUP BY name
),

features AS (
    SELECT DISTINCT
        _recsql.item_key(item_id) AS id,
        CASE feature_type
            WHEN 'words' THEN name || ': ' || word
            WHEN
                'year'
                THEN name || ': ' || CAST(TRY_CAST(word AS INTEGER) // 10 AS VARCHAR) || '0s'
            WHEN 'flag' THEN CASE WHEN lower(word) IN ('1', 'true') THEN name END
        END AS coordinate
    FROM item_values
    INNER JOIN column_types USING (name)
)

SELECT
    id,
    coordinate,
    ln(1 + (SELECT count(*) FROM main.items) / count(*) OVER (PARTITION BY coordinate)) AS rating
FROM features
WHERE id IS NOT NULL AND coordinate IS NOT NULL
ORDER BY id;
