"""Merges the staged events into `events`, without storing any event twice."""

from collections import Counter, defaultdict
from typing import TypeAlias

from recsql.ingest.clock import get_utc_now
from recsql.lifecycle import incremental
from recsql.messages import log_warning
from recsql.operations import feedback_type, tombstones
from recsql.registry import settings
from recsql.storage.database import Database

# For each source index, the row count of each outcome. The outcomes are fields of `LoadResult`.
Outcomes: TypeAlias = defaultdict[int, Counter[str]]


def store_events_incrementally(db: Database) -> Outcomes:
    """Store the staged events and update the models. A missing time is the current time."""
    with incremental.begin_synchronized_transaction(db):
        feedback_type.require_feedback_type(db, "implicit")
        tombstones.filter_staged_rows(db, are_untimed_rows_new=True)
        users = db.fetch_scalar("SELECT list(DISTINCT user_id) FROM _staged") or []
        with incremental.begin_user_edit(db, users, settings.read_config(db)):
            return store_events(db, get_utc_now(), is_bulk_load=False)


def store_events(db: Database, now: str | None, is_bulk_load: bool) -> Outcomes:
    """Merge `_staged` into `events`. Rows with no time get the time `now`, if that is given."""
    db.run_script("operations/event_store:define_staged_events")
    candidates = db.fetch_row(
        "operations/event_store:find_merge_candidates", now=now, is_bulk_load=is_bulk_load
    )
    if candidates["row_count"]:
        db.run_script("operations/event_store:merge")
        db.drop_tables("_identified", "_merged")
    outcomes: Outcomes = defaultdict(Counter)
    outcome_counts = db.run_script("operations/event_store:insert", now=now).fetchall()
    for source_index, outcome, row_count in outcome_counts:
        outcomes[source_index][outcome] = row_count
    db.drop_tables("_merge_candidates", "_outcomes")
    return outcomes


def count_changes(outcomes: Counter[str]) -> int:
    return outcomes["added"] + outcomes["updated"]


def warn_of_unknown_event_types(db: Database) -> None:
    if unknown_types := db.fetch_rows("operations/event_store:list_unknown_event_types"):
        listing = ", ".join(repr(row["event_type"][:40]) for row in unknown_types)
        ellipsis = ", ..." * (unknown_types[0]["type_count"] > len(unknown_types))
        log_warning(
            f"Unknown event types have the weight 1, like a view: {listing}{ellipsis}. Set their "
            'weights with `recsql config event_weights "KIND=3,..."`.'
        )
