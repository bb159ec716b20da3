-- A date whose year is first, or whose month has a name, as a timestamp or NULL. A time with a
-- zone is converted to UTC. The lambda binds the zone once; a macro would expand it at each use.
CREATE OR REPLACE MACRO _recsql.parse_date(date_text) AS coalesce(
    _recsql.parse_iso_time(date_text),
    _recsql.parse_local_time(
        trim(left(date_text, length(date_text) - length(_recsql.extract_time_zone(date_text))))
    ) - list_transform(
        [split_part(_recsql.extract_time_zone(date_text), ' ', 1)],
        LAMBDA zone_name: to_minutes(_recsql.utc_offset_minutes(zone_name))
    )[1]
);
