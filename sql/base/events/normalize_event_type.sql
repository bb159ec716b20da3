-- An event type in lower case, with no spaces or punctuation. A missing type is 'purchase'. The
-- pattern avoids Unicode classes, which take longer to compile than a list takes to compute.
CREATE OR REPLACE MACRO _recsql.normalize_event_type(raw_event_type) AS CASE
    WHEN raw_event_type IS NULL OR raw_event_type = '' THEN 'purchase'
    ELSE regexp_replace(lower(raw_event_type), '[^0-9a-z\x{a1}-\x{10ffff}]', '', 'g')
END;
