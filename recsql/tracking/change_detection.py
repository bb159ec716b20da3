"""Finds the edits to `ratings` that have not been applied to the models, in bounded memory."""

from collections.abc import Sequence

from recsql.storage.backend import count_rows
from recsql.storage.database import Database

# The approximate number of rows of `_recsql.rating_versions` that one query compares.
_SLICE_VERSIONS = 8_000_000
_COMPARE_SCRIPT = "tracking/change_detection:compare_versions"


def find_user_edits(db: Database, users: Sequence[str]) -> int:
    """Fill the temporary table `_edits` with the edits of `users`, and return its row count."""
    result = db.fetch_row(_COMPARE_SCRIPT, {"into": "_edits"}, users=list(users), slice_index=None)
    return int(result["Count"])


def find_all_edits(db: Database) -> int:
    """Fill the temporary table `_edits` with the edits of all users, and return its row count."""
    db.run_script("tracking/change_detection:find_edited_users", slice_size=_SLICE_VERSIONS)
    db.run_script(_COMPARE_SCRIPT, {"into": "_edits"}, users=None, slice_index=0)
    last_index = db.fetch_scalar("SELECT coalesce(max(slice_index), 0) FROM _edited_users")
    for index in range(1, last_index + 1):
        db.run_script(_COMPARE_SCRIPT, {"into": "_slice_edits"}, users=None, slice_index=index)
        db.execute_sql("INSERT INTO _edits FROM _slice_edits")
        db.drop_tables("_slice_edits")
    db.drop_tables("_edited_users")
    return count_rows(db, "_edits")
