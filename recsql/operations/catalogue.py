"""Tracks which items are delisted, and which titles came from an event log."""

from collections.abc import Sequence

from recsql.lifecycle import incremental
from recsql.storage.database import Database, quote_identifier


def clear_catalogue(db: Database) -> int:
    """Empty `items`, delist its items until they are loaded again, and return their count."""
    item_count = int(db.fetch_scalar("SELECT count(*) FROM main.items"))
    db.run_script("operations/catalogue:clear")
    return item_count


def delist_missing_items(db: Database, source: str) -> int:
    """Delist the items of the table `source` that `items` lacks. Returns the delisted count."""
    counts = db.fetch_row("operations/catalogue:delist_missing", {"source": source})
    return int(counts["item_count"])


def add_logged_titles(db: Database) -> None:
    """Give each item that has no title its most frequent title in the staged events."""
    db.run_script("operations/catalogue:add_logged_titles")


def delete_orphaned_item_data(db: Database, source: str, users: Sequence[str]) -> None:
    """Remove the item data that came only from deleted rows of `source`, or only from `users`."""
    attributes = [
        name for name in db.get_item_columns() if name.lower() not in ("item_id", "title")
    ]
    conditions = ["TRUE", *(f"items.{quote_identifier(name)} IS NULL" for name in attributes)]
    identifiers = {"source": source, "has_only_a_title": " AND ".join(conditions)}
    counts = db.fetch_row(
        "operations/catalogue:delete_orphaned_item_data", identifiers, users=list(users)
    )
    if counts["title_count"]:
        incremental.apply_item_changes(db)
