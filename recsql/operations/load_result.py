"""The counts that a load or an import returns, and their summary message."""

from dataclasses import dataclass

from recsql.messages import format_count, format_option, log_info
from recsql.models import events
from recsql.storage.database import Database
from recsql.tracking import build_state

# For each `skipped_*` field of `LoadResult`: the noun that is counted, and the reason.
_SKIP_REASONS = {
    "empty": ("row", " with an empty rating"),
    "no_user": ("row", " with no user"),
    "no_interest": ("row", " whose quantity or label shows no interest"),
    "known": ("row", " of an event that another row or the file already had"),
    "ambiguous": (
        "row",
        " with no time and no order, like another of the same user and item; "
        "{time_now} counts each such row as a new event",
    ),
    "removed": (
        "row",
        " that `forget` or `unrate` removed; only a row with a time after the removal is stored",
    ),
    "bad": ("bad row", ""),
    "untimed": (
        "row",
        " with no time, since a rating of the same item has a time and takes precedence; "
        "{time_now} stores such rows",
    ),
}


@dataclass(frozen=True)
class LoadResult:
    """The numbers of rows that a load changed or skipped, and the file's totals after it."""

    users: int
    items: int
    ratings: int
    scale: tuple[float, float] | None
    added: int = 0
    updated: int = 0
    skipped_empty: int = 0
    skipped_bad: int = 0
    described: int = 0  # items read from the `items` source
    tagged: int = 0  # items read from the `tags` source
    skipped_untimed: int = 0
    skipped_no_user: int = 0
    skipped_no_interest: int = 0
    skipped_known: int = 0
    events: int | None = None  # None in a file of ratings
    skipped_ambiguous: int = 0
    skipped_removed: int = 0
    deleted: int = 0  # ratings or events that were replaced
    deleted_items: int = 0
    delisted: int = 0

    def __str__(self) -> str:
        sentences = []
        if self.deleted:
            sentences.append(f"Deleted all {format_count(self.deleted, 'stored row')}.")
        if self.deleted_items:
            sentences.append(
                f"Deleted the catalogue of {format_count(self.deleted_items, 'item')}."
            )
        if self.described:
            sentences.append(f"Read {format_count(self.described, 'item')}.")
        if self.delisted:
            sentences.append(
                f"Delisted {format_count(self.delisted, 'item')} that the catalogue lacks."
            )
        if self.tagged:
            sentences.append(f"Read the tags of {format_count(self.tagged, 'item')}.")
        if self.added or self.updated or self.skipped_known or not sentences:
            noun = "rating" if self.events is None else "event"
            updates = f" and updated {self.updated:,}" if self.updated or noun == "rating" else ""
            sentences.append(f"Added {format_count(self.added, noun)}{updates}.")
        for reason, (noun, explanation) in _SKIP_REASONS.items():
            if skipped_count := getattr(self, f"skipped_{reason}"):
                suffix = explanation.format(time_now=format_option("time", "now"))
                sentences.append(f"Skipped {format_count(skipped_count, noun)}{suffix}.")
        nouns = ("user", "item", "rating" if self.events is None else "event")
        totals = [format_count(getattr(self, f"{noun}s"), noun) for noun in nouns]
        if self.scale and self.events is None:
            totals.append("scale {:g} to {:g}".format(*self.scale))
        return " ".join([*sentences, f"Now {', '.join(totals)}."])


def summarize_load(db: Database, **counts: int) -> LoadResult:
    """Log and return a `LoadResult` with the fields `counts` and the file's current totals."""
    model_state = build_state.read_state(db)
    scale = None if model_state.low is None else (model_state.low, model_state.high)
    event_count = events.count_events(db) if model_state.is_implicit else None
    summary = LoadResult(
        model_state.users,
        model_state.items,
        model_state.ratings,
        scale,
        events=event_count,
        **counts,
    )
    log_info(summary)
    return summary
