"""Prunes the table `recommendations` as the ratings change, and tracks its age."""

from collections.abc import Sequence
from datetime import datetime
from functools import partial

from recsql.messages import format_count, log_warning
from recsql.models import events
from recsql.models.base import Change, Model, StoreCallback
from recsql.registry import settings
from recsql.storage import migrations
from recsql.storage.database import Database, Record
from recsql.tracking import change_detection


class SavedLists(Model):
    def before_rebuild(self, db: Database) -> None:
        if _read_list_age(db):
            _add_change_count(db, change_detection.find_all_edits(db))

    def build_tables(self, db: Database, config: settings.Config) -> None:
        prune_lists(db)
        if not _read_list_age(db) and db.fetch_scalar("FROM main.recommendations LIMIT 1"):
            mark_saved(db, None)  # inserted by SQL, or saved before the file was upgraded

    def before_update(self, db: Database, change: Change) -> None:
        if change.previous_state.has_saved_lists:
            _add_change_count(db, change.edit_count)

    def apply_change(self, db: Database, change: Change) -> bool:
        if change.previous_state.has_saved_lists:
            remaining_count = db.fetch_scalar(
                "SELECT count(*) FROM _recsql.item_totals WHERE id IN ?", change.items
            )
            prune_lists(db, change.users if remaining_count == len(change.items) else None)
        return True

    def prepare_refit(self, db: Database, config: settings.Config) -> StoreCallback | None:
        return partial(prune_lists, db) if settings.is_implicit(config) else None

    def update_catalogue(self, db: Database) -> None:
        prune_lists(db)

    def get_status(self, db: Database, pending_edits: int) -> Record:
        age = _read_list_age(db)
        return {
            "lists_saved_at": age and age[0],
            "changes_since_lists": age and age[1] + pending_edits,
        }


def clear_lists(db: Database) -> None:
    migrations.restore_tables(db)
    db.execute_sql("DELETE FROM main.recommendations; DELETE FROM _recsql_kept.saved_lists")


def mark_saved(db: Database, saved_at: datetime | None, has_repeats: bool = False) -> None:
    """Record that the lists were saved at `saved_at`, in UTC, or at an unknown time if None."""
    statement = "INSERT INTO _recsql_kept.saved_lists VALUES (?, 0, ?)"
    db.execute_sql(statement, saved_at and saved_at.isoformat(), has_repeats)


def warn_of_list_age(db: Database) -> None:
    if age := _read_list_age(db):
        saved_at, change_count = age
        time_text = f"at {saved_at:%Y-%m-%d %H:%M} UTC" if saved_at else "at an unknown time"
        qualifier = "" if saved_at else "at least "
        log_warning(
            f"The lists in `recommendations` were saved {time_text}; "
            f"{qualifier}{format_count(change_count, 'rating')} changed since."
        )


def _read_list_age(db: Database) -> tuple[datetime | None, int] | None:
    """Return when the lists were saved and the changes since, or None if none are saved."""
    return next(
        iter(db.execute_sql("SELECT saved_at, changes FROM _recsql_kept.saved_lists").fetchall()),
        None,
    )


def _add_change_count(db: Database, change_count: int) -> None:
    db.execute_sql("UPDATE _recsql_kept.saved_lists SET changes = changes + ?", change_count)


def prune_lists(db: Database, users: Sequence[object] | None = None) -> None:
    """Delete seen items and deleted ids from the lists of `users`, or of all users if None."""
    migrations.restore_tables(db)
    if db.fetch_scalar("FROM main.recommendations LIMIT 1"):
        has_repeats = db.fetch_scalar("SELECT has_repeats FROM _recsql_kept.saved_lists")
        plan = "repeats" if has_repeats else "stored"
        user_ids = users and list(map(str, users))
        user_history = events.prepare_user_history(db, user_ids, plan)
        db.run_script(
            "models/saved_lists:prune_lists", users=user_ids, user_history=user_history, plan=plan
        )
