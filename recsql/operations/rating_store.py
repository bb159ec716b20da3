"""Merges the staged ratings into `ratings`, keeping the latest of each user and item."""

from recsql.storage.backend import count_rows
from recsql.storage.database import Database
from recsql.tracking import duplicates


def resolve_staged_ratings(db: Database, now: str | None) -> dict[str, int]:
    """Delete the superseded rows of `_staged`, and return the count `skipped_untimed`.

    If `now` is given, it first becomes the time of the rows that have none.
    """
    if now:
        db.run_script("operations/rating_store:fill_missing_times", now=now)
    db.run_script("operations/rating_store:define_writes")
    duplicates.find_duplicate_hashes(db, "_writes", count_rows(db, "_staged"))
    counts = db.fetch_row("operations/rating_store:delete_superseded")
    db.drop_tables("_conflicting_writes")
    return counts


def store_resolved_ratings(db: Database) -> dict[str, int]:
    """Upsert the rows of `_staged` into `ratings`, and return the counts `added` and `updated`."""
    return db.fetch_row("operations/rating_store:upsert")
