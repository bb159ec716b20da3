"""Finds duplicate (user, item) pairs, in slices that are small enough not to spill to disk."""

from recsql.storage.backend import count_rows
from recsql.storage.database import Database, Record

_SLICE_ROWS = 26_000_000


def find_duplicate_hashes(db: Database, relation: str, pair_count: int) -> None:
    """Fill the temporary table `_duplicate_hashes` with the pair hashes that repeat in `relation`.

    `pair_count` is the approximate number of distinct pairs, which sets the number of slices.
    """
    db.run_script("tracking/duplicates:create_hash_table")
    slice_count = 1 + pair_count // _SLICE_ROWS
    for slice_index in range(slice_count):
        db.run_script(
            "tracking/duplicates:insert_duplicate_hashes",
            relation=relation,
            slice_index=slice_index,
            slice_count=slice_count,
        )


def find_first_duplicate(db: Database) -> Record:
    """Return the first duplicate pair in `ratings` and its `row_count`, or an empty dict."""
    find_duplicate_hashes(db, "main.ratings", count_rows(db, "main.ratings"))
    return db.fetch_row("tracking/duplicates:find_first_duplicate")
