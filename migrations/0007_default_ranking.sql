-- `load --implicit` stored the default ranking as if the user had chosen it. Unless they went on to
-- adjust it, such a file follows the default.
DELETE FROM _recsql_kept.settings
WHERE
    name = 'ranking'
    AND value = 'peers'
    AND (
        SELECT
            bool_or(other.name = 'feedback' AND other.value = 'implicit')
            AND NOT bool_or(other.name IN ('peers', 'popularity_penalty'))
        FROM _recsql_kept.settings AS other
    );
