"""Resolves an argument to an item: by id, or else by title."""

from collections.abc import Sequence
from dataclasses import dataclass

from recsql.errors import RecsqlError
from recsql.messages import log_info, log_warning
from recsql.storage.database import Database, Record

_EXACT_MATCH_SCORE, _MAX_FUZZY_MATCH_SCORE = 5, 1
_MAX_SUGGESTIONS = 5


@dataclass(frozen=True)
class Item:
    id: str
    title: str | None = None
    is_known: bool = True
    suggestion: str = ""  # for an unknown item: a sentence that lists the most similar titles

    def __str__(self) -> str:
        return f"item {self.id!r}" if self.title is None else f"{self.title!r} (id {self.id})"

    @property
    def unknown_message(self) -> str:
        return f"Unknown item {self.id!r}.{self.suggestion}"


def find_item(db: Database, item_text: str) -> Item:
    """Return the item with the id or title `item_text`. Raise if several titles match."""
    if id_match := db.fetch_row("inference/item_lookup:by_id", item=item_text):
        return Item(item_text, id_match["title"])
    matches = db.fetch_rows("inference/item_lookup:by_title", item_text=item_text)
    if item_text.isdecimal():
        # A number is far more likely a new id than a title such as "300" without its year.
        matches = [match for match in matches if match["match_score"] == _EXACT_MATCH_SCORE]
    if not matches or matches[0]["match_score"] <= _MAX_FUZZY_MATCH_SCORE:
        suggestion = (
            f" Did you mean {_format_matches(matches[:_MAX_SUGGESTIONS])}?" if matches else ""
        )
        return Item(item_text, is_known=False, suggestion=suggestion)
    if len(matches) > 1:
        raise RecsqlError(f"{item_text!r} is ambiguous; give the id of {_format_matches(matches)}.")
    return Item(matches[0]["item_id"], matches[0]["title"])


def require_item(db: Database, item_text: str) -> str:
    """Return the id of the item with the id or title `item_text`. Raise if it is unknown."""
    if not (item := find_item(db, item_text)).is_known:
        raise RecsqlError(item.unknown_message)
    return log_item(item)


def resolve_item_id(db: Database, item_text: str) -> str:
    """Return the item's id. If the item is unknown, warn and return `item_text`."""
    return log_item(find_item(db, item_text))


def log_item(item: Item) -> str:
    """Log the item's title, or warn that the item is unknown. Return its id."""
    if not item.is_known:
        log_warning(item.unknown_message)
    elif item.title is not None:
        log_info(f"Using {item}.")
    return item.id


def _format_matches(matches: Sequence[Record]) -> str:
    return " or ".join(str(Item(match["item_id"], match["title"])) for match in matches)
