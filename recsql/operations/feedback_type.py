"""Switches a file's feedback type between ratings and implicit events."""

from recsql.errors import RecsqlError
from recsql.lifecycle import rebuild
from recsql.messages import format_option
from recsql.models import events
from recsql.registry import method_registry, settings
from recsql.storage import migrations
from recsql.storage.database import Database


def change_feedback_type(db: Database, requested_type: str, replace: bool = False) -> bool:
    """Set the feedback type. Returns whether it changed, in which case the caller must rebuild.

    Raises if the file has rows of the other type, unless `replace` allows deleting them.
    """
    raw_settings = settings.read_raw_settings(db)
    if raw_settings["feedback"] == requested_type:
        return False
    if not replace and db.fetch_scalar(
        f"SELECT 1 FROM {settings.get_source_table(raw_settings)} LIMIT 1"
    ):
        advice = "implicit feedback; add" if requested_type == "ratings" else "ratings; omit"
        raise RecsqlError(
            f"{db.path} contains {advice} {format_option('implicit', True)}, or load with "
            f"{format_option('replace', True)} to delete the stored rows."
        )
    db.execute_sql(f"DELETE FROM {settings.get_source_table(raw_settings)}")
    settings.store_setting(db, "feedback", requested_type)
    if raw_settings["ranking"] not in method_registry.RANKERS:
        settings.reset_setting(db, "ranking")
    if requested_type == "implicit":
        db.run_script("models/factors:clear_training")
        settings.reset_setting(db, "method")
    else:
        events.prepare_ratings_relation(db, settings.read_config(db))
    return True


def require_feedback_type(db: Database, requested_type: str) -> None:
    """Switch an empty file to `requested_type`. Raises if it has rows of the other type."""
    raw_settings = settings.read_raw_settings(db)
    if raw_settings["feedback"] != requested_type:
        if db.fetch_scalar(f"SELECT 1 FROM {settings.get_source_table(raw_settings)} LIMIT 1"):
            stored, rejected = (
                ("events", "ratings") if requested_type == "ratings" else ("ratings", "events")
            )
            raise RecsqlError(f"{db.path} contains {stored}, so it accepts no {rejected}.")
        change_feedback_type(db, requested_type)
        rebuild.rebuild_models(db)


def detect_inserted_events(db: Database) -> None:
    """Switch an empty file to events if SQL inserted any. Raises if the file has ratings too."""
    migrations.restore_tables(db)
    if not settings.is_implicit(settings.read_raw_settings(db)) and events.count_events(db):
        try:
            require_feedback_type(db, "implicit")
        except RecsqlError as error:
            raise RecsqlError(f"{error} Delete the rows in `events`.") from None
