"""Loads sources of ratings, events, items and tags in one transaction."""

import dataclasses
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from recsql.errors import RecsqlError, UsageError
from recsql.ingest.clock import get_utc_now
from recsql.ingest.options import ReadOptions
from recsql.lifecycle import incremental, rebuild
from recsql.messages import format_option, log_warning
from recsql.models import events
from recsql.operations import catalogue, event_store, feedback_type, rating_store, tombstones
from recsql.operations.load_result import LoadResult, summarize_load
from recsql.registry import settings
from recsql.storage import migrations
from recsql.storage.database import Database
from recsql.tracking import build_state
from recsql.training import trainer

if TYPE_CHECKING:
    from recsql.ingest.sources import Source


_MIN_MATCHED_ITEM_SHARE = 0.25


def load_sources(
    db: Database,
    files: Sequence["Source"],
    options: ReadOptions,
    *,
    items: "Source | None" = None,
    tags: "Source | None" = None,
    scale: Sequence[float] | None = None,
    replace: bool = False,
    replace_items: bool = False,
) -> LoadResult:
    """Store the sources and update the models. `Recommender.load` describes the arguments."""
    if not files and items is None and tags is None:
        raise UsageError(
            f"Give a file of ratings or events, {format_option('items')} or "
            f"{format_option('tags')}."
        )
    if replace_items and items is None:
        raise UsageError(
            f"{format_option('replace_items', True)} requires the new catalogue in "
            f"{format_option('items')}."
        )
    replace_items = replace_items or (replace and items is not None)
    # `table`, `query` and `item` apply to the items' source only if there are no `files`.
    if files:
        item_options = dataclasses.replace(options, table=None, query=None)
    else:
        item_options = dataclasses.replace(options, item_id=options.item_id or options.item)
    counts: dict[str, int] = {}
    with db.begin_write_transaction():
        migrations.restore_tables(db)
        was_empty = not build_state.read_state(db).ratings
        requested_feedback = "implicit" if options.implicit else "ratings"
        if replace and files:
            old_source = settings.get_source_table(settings.read_raw_settings(db))
            counts["deleted"] = db.fetch_scalar(f"DELETE FROM {old_source}")
        changes_feedback = bool(files) and feedback_type.change_feedback_type(
            db, requested_feedback
        )
        if scale is not None:
            settings.store_setting(db, "scale", scale)
        if replace_items:
            counts["deleted_items"] = catalogue.clear_catalogue(db)
        if items is not None:
            counts["described"] = _load_items(db, items, item_options)
        if tags is not None:
            counts["tagged"] = _load_items(db, tags, item_options, are_tags=True)
        if files:
            counts |= _load_interactions(db, files, options)
        if replace_items:
            source = settings.get_source_table(settings.read_raw_settings(db))
            counts["delisted"] = catalogue.delist_missing_items(db, source)
        if files and options.implicit:
            catalogue.add_logged_titles(db)
        if files:
            db.drop_tables("_staged")
        if was_empty or changes_feedback or (replace and files):
            rebuild.rebuild_models(db, keep_static_macros=True)
        else:
            incremental.refresh_models(db)
        if scale is not None:
            rebuild.apply_settings(db)
        if files and (replace or was_empty) and not options.implicit:
            retrain_models(db)
    if items is not None or tags is not None or was_empty or replace:
        _warn_of_unmatched_item_ids(db)
    return summarize_load(db, **counts)


def _warn_of_unmatched_item_ids(db: Database) -> None:
    overlap = db.fetch_row("operations/bulk_load:count_matched_items")
    max_matched_count = min(overlap["catalogue_count"], overlap["rated_count"])
    if overlap["matched_count"] < _MIN_MATCHED_ITEM_SHARE * max_matched_count:
        log_warning(
            "Only {matched_count:,} of the {catalogue_count:,} ids in `items` are among the "
            "{rated_count:,} that have ratings. It has ids such as {catalogue_example!r}, and the "
            "ratings such as {rated_example!r}.".format(**overlap)
        )


def retrain_models(db: Database) -> None:
    """Retrain the trained methods, whose parameters are invalid once all ratings are replaced."""
    if trained_methods := [
        method for method in trainer.METHODS if method not in build_state.list_untrained_methods(db)
    ]:
        log_warning(trainer.train_model(db, trained_methods[-1]))


def _load_items(
    db: Database, source: "Source", options: ReadOptions, are_tags: bool = False
) -> int:
    from recsql.ingest import item_loader

    return item_loader.load_items(db, source, options, are_tags)


def _load_interactions(
    db: Database, files: Sequence["Source"], options: ReadOptions
) -> dict[str, int]:
    from recsql.ingest import staging

    skipped = staging.stage_ratings(db, files, options, settings.read_config(db)["scale"])
    counts = Counter({f"skipped_{reason}": count for reason, count in vars(skipped).items()})
    now = get_utc_now() if options.time == "now" else None
    counts["skipped_removed"] = tombstones.filter_staged_rows(db, now is not None)
    counts.update(_store_events(db, now) if options.implicit else _store_ratings(db, now))
    return counts


def _store_ratings(db: Database, now: str | None) -> dict[str, int]:
    counts = rating_store.resolve_staged_ratings(db, now)
    return counts | rating_store.store_resolved_ratings(db)


def _store_events(db: Database, now: str | None) -> Counter[str]:
    db.run_script("operations/event_store:prepare_load")
    outcomes = sum(event_store.store_events(db, now, is_bulk_load=True).values(), Counter[str]())
    if [*outcomes] == ["skipped_no_interest"] and not events.count_events(db):
        raise RecsqlError("Every row has a quantity of 0, so nothing was loaded.")
    event_store.warn_of_unknown_event_types(db)
    return outcomes
