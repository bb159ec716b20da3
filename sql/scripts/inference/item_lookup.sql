-- Resolves an argument to an item, by id or by title.

-- name: by_id
-- One row with the title if an item has the id `item`, and otherwise no row.
WITH matches AS (
    SELECT NULL AS title FROM _recsql.item_totals
    WHERE id = _recsql.item_key($item)
    UNION ALL
    SELECT title FROM main.items
    WHERE item_id = $item
)

SELECT min(title) AS title FROM matches
HAVING count(*) > 0;

-- name: by_title
-- A title's words without accents or punctuation. A trailing article moves to the front, because
-- catalogues list The Matrix as "Matrix, The".
CREATE OR REPLACE TEMP MACRO _normalize_title(title) AS trim(regexp_replace(
    regexp_replace(
        strip_accents(trim(title)),
        '^(?:a\.k\.a\. )?(.*?)(?:, (the|an?|l[ae]s?|l''|el|los|il|der|die|das))?((?:: .*)?)$',
        '\2 \1\3'
    ),
    '[^\pL\pN]+', ' ', 'g'
));

-- The titles most similar to `item_text`. match_score is 5 for a case-insensitive match, 4 for a
-- match without the year, 3 for a match of the normalised words of the title or of an alternative
-- title in parentheses, 2 for such a match without the article, and otherwise a string similarity
-- from 0 to 1.
WITH search_text AS (
    SELECT
        regexp_replace(lower(nfc_normalize($item_text)), '[\s\pZ]+', ' ', 'g') AS full_text,
        regexp_extract(full_text, '\((\d{4})\)$', 1) AS year,
        _normalize_title(regexp_replace(full_text, '\s*\(\d{4}\)$', '')) AS words
),

normalized_titles AS (
    SELECT
        item_id,
        title,
        regexp_replace(lower(nfc_normalize(title)), '[\s\pZ]+', ' ', 'g') AS full_title,
        regexp_replace(full_title, '\s*\(\d{4}\)$', '') AS base_title,
        list_transform(
            [base_title, regexp_replace(base_title, '(\s*\([^()]*\))+$', '')]
            || regexp_extract_all(base_title, '.\(([^()]*)\)', 1),
            LAMBDA spelling: _normalize_title(spelling)
        ) AS spellings
    FROM _recsql.titles('main.items')
),

scored_titles AS (
    SELECT
        item_id,
        title,
        words <> '' AND (year = '' OR ends_with(full_title, '(' || year || ')')) AS is_comparable,
        CASE
            WHEN full_title = full_text THEN 5
            WHEN base_title = full_text THEN 4
            WHEN is_comparable AND list_contains(spellings, words) THEN 3
            WHEN
                is_comparable
                AND list_has_any(spellings, ['the ' || words, 'a ' || words, 'an ' || words])
                THEN 2
            ELSE greatest(
                jaro_winkler_similarity(strip_accents(full_title), strip_accents(full_text)),
                jaro_winkler_similarity(spellings[2], words),
                if(length(full_text) > 3 AND contains(full_title, full_text), 0.9, 0)
            )
        END AS match_score
    FROM normalized_titles
    CROSS JOIN search_text
)

SELECT
    item_id,
    title,
    match_score
FROM scored_titles
WHERE match_score >= 0.84
QUALIFY match_score = max(match_score) OVER () OR max(match_score) OVER () <= 1
ORDER BY match_score DESC, title ASC, item_id ASC
LIMIT 20;
