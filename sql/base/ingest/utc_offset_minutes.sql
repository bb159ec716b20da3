-- The UTC offset in minutes of `zone_text`: GMT+1, -0330, or a name that Google Forms writes.
CREATE OR REPLACE MACRO _recsql.utc_offset_minutes(zone_text) AS CASE
    WHEN zone_text = '' THEN 0
    WHEN regexp_matches(zone_text, '^[A-Z]+$')
        THEN 60 * CASE
            WHEN zone_text IN ('UTC', 'GMT', 'Z') THEN 0
            WHEN zone_text = 'CET' THEN 1
            WHEN zone_text IN ('CEST', 'EET') THEN 2
            WHEN zone_text = 'EEST' THEN 3
            WHEN zone_text = 'EDT' THEN -4
            WHEN zone_text IN ('EST', 'CDT') THEN -5
            WHEN zone_text IN ('CST', 'MDT') THEN -6
            WHEN zone_text IN ('MST', 'PDT') THEN -7
            WHEN zone_text = 'PST' THEN -8
        END
    ELSE
        CASE WHEN contains(zone_text, '-') THEN -1 ELSE 1 END * (
            60 * TRY_CAST(regexp_extract(zone_text, '[-+](\d\d?):?(\d\d)?\b', 1) AS INTEGER)
            + coalesce(
                TRY_CAST(regexp_extract(zone_text, '[-+](\d\d?):?(\d\d)?\b', 2) AS INTEGER), 0
            )
        )
END;
