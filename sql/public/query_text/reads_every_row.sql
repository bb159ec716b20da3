-- Whether the running query sorts or aggregates, so that a LIMIT cannot stop it early.
CREATE OR REPLACE MACRO _recsql.reads_every_row() AS regexp_matches(
    _recsql.normalized_current_query(),
    '\b(order|group|over)\b|\b(count|sum|avg|mean|median|min|max)\s*\('
);
