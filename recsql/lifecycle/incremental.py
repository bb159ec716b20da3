"""Applies edits of `ratings` and `items` to the models, incrementally where that is cheaper."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from recsql.lifecycle import rebuild
from recsql.lifecycle.rebuild import MODELS
from recsql.messages import format_count, log_warning
from recsql.models import saved_lists
from recsql.models.base import Change
from recsql.registry import settings
from recsql.storage import migrations
from recsql.storage.database import Database
from recsql.storage.timeouts import enforce_timeout
from recsql.tracking import build_state, change_detection
from recsql.tracking.build_state import ModelState

# The unit of cost is the time that a rebuild spends on one pair of ratings by the same user.
_COST_PER_EDIT = 100
_COST_PER_EDITED_ID = 300
_REBUILD_COST_PER_RATING = 30
_REBUILD_FIXED_COST = 5_000_000
_MAX_INCREMENTAL_EDITS = 1_000_000  # the lists of edited ids cannot spill to disk


def count_pending_edits(db: Database) -> int:
    """Count the edits to `ratings` that the models lack. The result is cached until a commit."""
    version = db.file.get_version_stamp()
    if (edit_count := db.file.pending_edit_counts.get(version)) is None:
        edit_count = 0 if _matches_checksum(db) else change_detection.find_all_edits(db)
        # After a concurrent commit, this count would overwrite the writer's newer one.
        if db.file.get_version_stamp() == version:
            db.file.pending_edit_counts = {version: edit_count}
    return edit_count


def _matches_checksum(db: Database) -> bool:
    """Return whether the checksum of `ratings` is unchanged. False for events, which have none."""
    if build_state.read_state(db).is_implicit:
        return False
    return bool(db.fetch_row("lifecycle/incremental:matches_checksum")["matches_checksum"])


def warn_if_stale(db: Database) -> None:
    """Log a warning if `ratings` has pending edits.

    Events need no warning: the query user's own are read without a refresh, and the models are
    always allowed to lag behind other users' events.
    """
    if not build_state.read_state(db).is_implicit and (edit_count := count_pending_edits(db)):
        log_warning(
            f"The models are stale: {format_count(edit_count, 'pending edit')} to `ratings`. "
            "Run `recsql refresh`."
        )


def items_were_edited(db: Database) -> bool:
    stored_checksum: int = db.fetch_scalar("SELECT items_checksum FROM _recsql.build")
    return stored_checksum != rebuild.compute_table_checksum(db, "main.items")


@contextmanager
def begin_synchronized_transaction(db: Database) -> Iterator[None]:
    """Begin a write transaction whose block applies all of its own edits to the models.

    A cached count of zero pending edits therefore stays valid after the commit.
    """
    with db.file.write_lock:
        was_current = db.file.pending_edit_counts.get(db.file.get_version_stamp()) == 0
        with db.begin_write_transaction():
            yield
        if was_current:
            db.file.pending_edit_counts = {db.file.get_version_stamp(): 0}


@contextmanager
def begin_user_edit(
    db: Database, users: Sequence[str], config: settings.Config
) -> Iterator[ModelState]:
    """Begin a transaction that edits the rows of `users`, and update the models on exit.

    Yields the model state from before the edit.
    """
    with begin_synchronized_transaction(db):
        yield (model_state := build_state.read_state(db))
        _apply_edits(db, config, model_state, change_detection.find_user_edits(db, users))
        if model_state.is_implicit and model_state.has_saved_lists:
            # Buying an item that the user had already viewed adds no row to `_edits`.
            saved_lists.prune_lists(db, users)


def refresh_models(db: Database, full: bool = False) -> int:
    """Apply all pending edits, run the refits that are due, and return the number of edits.

    With `full`, rebuild every model instead and return 0.
    """
    with db.begin_write_transaction():
        if full:
            rebuild.rebuild_models(db)
            return 0
        edit_count, config = apply_pending_changes(db), settings.read_config(db)
        for model in MODELS:
            if store_result := model.prepare_refit(db, config):
                store_result()
        return edit_count


def refit_in_background(db: Database) -> None:
    """Run the refits that are due, holding the write lock only to store each result.

    A result is discarded if the models were rebuilt or reconfigured while it was computed.
    """
    build_key_query = "SELECT (identity, config_keys) FROM _recsql.build"
    for model in MODELS:
        with (
            enforce_timeout(None) as cancel_callback,
            db.file.acquire_shared_lock(cancel_callback),
            db.begin_transaction(),
        ):
            build_key = db.fetch_scalar(build_key_query)
            store_result = model.prepare_refit(db, settings.read_config(db))
        if store_result:
            with begin_synchronized_transaction(db):
                if db.fetch_scalar(build_key_query) == build_key:
                    store_result()


def apply_pending_changes(db: Database) -> int:
    """Apply all pending edits and return their number. All edits to `items` count as one."""
    with db.begin_write_transaction():
        migrations.restore_tables(db)
        has_item_edits = items_were_edited(db)
        edit_count = 0 if _matches_checksum(db) else change_detection.find_all_edits(db)
        # If the item ids no longer fit, `apply_item_changes` rebuilds, which includes these edits.
        if not has_item_edits or _can_store_item_ids(db):
            _apply_edits(db, settings.read_config(db), build_state.read_state(db), edit_count)
        if has_item_edits:
            apply_item_changes(db)
        return edit_count + has_item_edits


def apply_item_changes(db: Database) -> None:
    """Update the models after edits to `items`, or rebuild them if an id needs a wider type."""
    if not _can_store_item_ids(db):
        rebuild.rebuild_models(db, keep_static_macros=True)
        return
    db.run_script("base/items/refreshed_catalogue")
    db.run_script("lifecycle/incremental:relist_items")
    db.execute_sql(
        "UPDATE _recsql.build SET items_checksum = ?",
        rebuild.compute_table_checksum(db, "main.items"),
    )
    for model in MODELS:
        model.update_catalogue(db)


def _can_store_item_ids(db: Database) -> bool:
    return bool(db.fetch_row("lifecycle/incremental:check_item_ids")["can_store_item_ids"])


def _apply_edits(
    db: Database, config: settings.Config, model_state: ModelState, edit_count: int
) -> None:
    """Apply the `edit_count` rows of `_edits` to the models, incrementally or by a rebuild."""
    if edit_count > _MAX_INCREMENTAL_EDITS or (
        edit_count and not _try_incremental_update(db, config, model_state)
    ):
        rebuild.rebuild_models(db, keep_static_macros=True)


def _try_incremental_update(db: Database, config: settings.Config, model_state: ModelState) -> bool:
    """Apply `_edits` to the stored tables. Return False if a rebuild is required or cheaper."""
    summary = db.fetch_row("lifecycle/incremental:summarize_edits", scale=config["scale"])
    if summary.pop("has_invalid_rows"):
        rebuild.validate_ratings(db, config)
    if (
        summary.pop("user_id_type") > model_state.user_id_type
        or summary.pop("item_id_type") > model_state.item_id_type
    ):
        return False
    cost_per_rating = _REBUILD_COST_PER_RATING + sum(
        model.get_cost_per_rating(config) for model in MODELS
    )
    rebuild_cost = _REBUILD_FIXED_COST + cost_per_rating * model_state.ratings
    change = Change(**summary, previous_state=model_state, config=config, rebuild_cost=rebuild_cost)
    id_count = len(change.users) + len(change.items)
    if _COST_PER_EDIT * change.edit_count + _COST_PER_EDITED_ID * id_count > rebuild_cost:
        return False
    for model in MODELS:
        model.before_update(db, change)
    return all(model.apply_change(db, change) for model in MODELS)
