"""Prevents a reload from restoring the rows that `forget` and `unrate` removed."""

import secrets
from collections.abc import Sequence

from recsql.ingest.clock import get_utc_now
from recsql.registry import settings
from recsql.storage.database import Database

_TIME_COLUMNS = {"main.ratings": "rated_at", "main.events": "occurred_at"}


def add_tombstones(db: Database, users: Sequence[str], item: str | None = None) -> None:
    """Record the removal of all rows of `users`, or of those with `item`, before it happens."""
    source = settings.get_source_table(settings.read_raw_settings(db))
    db.run_script(
        "operations/tombstones:add",
        {"source": source, "time": _TIME_COLUMNS[source]},
        users=list(users),
        item=item,
        now=get_utc_now(),
        new_key=secrets.token_hex(16),
    )


def filter_staged_rows(db: Database, are_untimed_rows_new: bool) -> int:
    """Delete the rows of `_staged` that a tombstone covers, and return their count.

    If `are_untimed_rows_new`, a row with no time is kept, as it will get the current time.
    """
    is_exempt = "(rated_at IS NULL)" if are_untimed_rows_new else "FALSE"
    return _delete_covered_rows(db, "_staged", "rated_at", is_exempt)


def filter_imported_rows(db: Database, source: str) -> int:
    """Delete the rows of the table `source` that a tombstone covers, and return their count."""
    return _delete_covered_rows(db, source, _TIME_COLUMNS[source], "FALSE")


def _delete_covered_rows(db: Database, table: str, time_column: str, is_exempt: str) -> int:
    if not db.fetch_scalar("SELECT 1 FROM _recsql_kept.tombstones LIMIT 1"):
        return 0
    identifiers = {"table": table, "time": time_column, "is_exempt": is_exempt}
    return int(db.fetch_row("operations/tombstones:delete_covered_rows", identifiers)["Count"])
