"""Appends several callers' batches in one transaction. An invalid batch fails on its own."""

import json
from collections.abc import Sequence
from typing import TypeAlias

from recsql.errors import RecsqlError, translate_errors, validate_choice
from recsql.ingest import limits, objects
from recsql.ingest.clock import get_utc_now
from recsql.ingest.formats import documents
from recsql.ingest.options import ReadOptions
from recsql.lifecycle import incremental
from recsql.operations import event_store, feedback_type, rating_store, tombstones, user_edits
from recsql.registry import settings
from recsql.storage.database import Database
from recsql.tracking import build_state

Batch: TypeAlias = Sequence[objects.Row] | bytes  # rows, or the contents of a file
BatchResult: TypeAlias = int | RecsqlError


class ItemCount(int):
    """The count of items that a batch wrote, with the columns it added to a non-empty catalogue."""

    added_columns: Sequence[str] = ()


def append_batches(db: Database, table: str, batches: Sequence[Batch]) -> list[BatchResult]:
    """Return for each batch the number of rows stored, or the error that rejected it."""
    validate_choice("table", table, objects.COLUMNS)
    # Once cached, the count is maintained by each write, so that no read has to compute it.
    incremental.count_pending_edits(db)
    results = iter(_append_or_bisect(db, table, [batch for batch in batches if batch != []]))
    return [0 if batch == [] else next(results) for batch in batches]


def _append_or_bisect(db: Database, table: str, batches: Sequence[Batch]) -> Sequence[BatchResult]:
    """If the transaction fails, retry each half of `batches`, to isolate the invalid ones."""
    if not batches:
        return []
    try:
        with translate_errors():
            return (
                _append_items(db, batches)
                if table == "items"
                else _append_interactions(db, table, batches)
            )
    except RecsqlError as error:
        if not (half := len(batches) // 2):
            return [error]
    return [
        *_append_or_bisect(db, table, batches[:half]),
        *_append_or_bisect(db, table, batches[half:]),
    ]


def _append_interactions(db: Database, table: str, batches: Sequence[Batch]) -> list[BatchResult]:
    errors = _stage_batches(db, table, batches)
    counts: dict[int, int] = {}
    if len(errors) < len(batches):
        counts = _store_events(db) if table == "events" else _store_ratings(db)
    return [errors.get(index) or counts.get(index, 0) for index in range(len(batches))]


def _stage_batches(db: Database, table: str, batches: Sequence[Batch]) -> dict[int, RecsqlError]:
    """Fill `_staged` with the valid batches, and return the error of each other one by index."""
    config, are_events = settings.read_config(db), table == "events"
    scale = None if are_events or settings.is_implicit(config) else config["scale"]
    objects.clear_staged(db, are_events)
    errors, object_batches = {}, {}
    for index, batch in enumerate(batches):
        if not isinstance(batch, bytes):
            object_batches[index] = batch
            continue
        from recsql.ingest import staging

        try:
            staging.append_files(db, [batch], ReadOptions(implicit=are_events), scale, index)
        except RecsqlError as error:
            errors[index] = error
            db.execute_sql("DELETE FROM _staged WHERE position >> 48 = ?", index)
    return errors | objects.stage_batches(db, table, object_batches, scale)


def _store_events(db: Database) -> dict[int, int]:
    outcomes = event_store.store_events_incrementally(db)
    return {index: event_store.count_changes(counts) for index, counts in outcomes.items()}


def _store_ratings(db: Database) -> dict[int, int]:
    with incremental.begin_synchronized_transaction(db):
        feedback_type.require_feedback_type(db, "ratings")
        tombstones.filter_staged_rows(db, are_untimed_rows_new=True)
        summary_query = "SELECT list(DISTINCT user_id), min(rating), max(rating) FROM _staged"
        [(users, *rating_extremes)] = db.execute_sql(summary_query).fetchall()
        if not users:
            return {}
        for rating in rating_extremes:
            user_edits.validate_rating_range(rating, build_state.read_state(db))
        with incremental.begin_user_edit(db, users, settings.read_config(db)):
            rating_store.resolve_staged_ratings(db, get_utc_now())
            count_query = "SELECT position >> 48, count(*) FROM _staged GROUP BY ALL"
            counts = dict(db.execute_sql(count_query).fetchall())
            rating_store.store_resolved_ratings(db)
    return counts


def _append_items(db: Database, batches: Sequence[Batch]) -> list[ItemCount]:
    with incremental.begin_synchronized_transaction(db):
        counts = [_append_item_batch(db, batch) for batch in batches]
        incremental.apply_item_changes(db)
    return counts


def _append_item_batch(db: Database, batch: Batch) -> ItemCount:
    from recsql.ingest import item_loader

    if not isinstance(batch, bytes):
        for line, record in enumerate(objects.require_objects(batch, "items"), 1):
            limits.check_nesting(f"Row {line}", record)
        batch = json.dumps(batch, default=documents.format_cell).encode()
    old_columns = (
        db.get_item_columns() if db.fetch_scalar("SELECT 1 FROM main.items LIMIT 1") else None
    )
    count = ItemCount(item_loader.load_items(db, batch, ReadOptions()))
    if old_columns:
        count.added_columns = [name for name in db.get_item_columns() if name not in old_columns]
    return count
