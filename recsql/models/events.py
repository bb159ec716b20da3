"""Implicit feedback: the table `events` is the source, and `ratings` is a view of it."""

from collections.abc import Sequence

from recsql.models.base import Model
from recsql.registry import settings
from recsql.storage import migrations
from recsql.storage.database import Database, Record
from recsql.tracking import build_state

_RATINGS_COLUMN_COUNT = 4


class Events(Model):
    requires_full_rebuild = True

    def get_variant(self, db: Database, config: settings.Config) -> str:
        return "of_events" if settings.is_implicit(config) else "of_ratings"

    def get_config_key(self, config: settings.Config) -> str:
        return str(config["event_weights"])

    def get_status(self, db: Database, pending_edits: int) -> Record:
        return {"events": count_events(db)}


def count_events(db: Database) -> int:
    return int(db.fetch_scalar("SELECT count(*) FROM main.events"))


def prepare_ratings_relation(db: Database, config: settings.Config) -> None:
    """Make `ratings` a table or, for implicit feedback, free its name for the view."""
    is_table, column_count = db.fetch_row("models/events:describe_ratings_relation").values()
    if not settings.is_implicit(config):
        if is_table is False:
            db.execute_sql("DROP VIEW main.ratings")
            migrations.create_table(db, "ratings")
    elif is_table and column_count > _RATINGS_COLUMN_COUNT:
        migrations.rename_conflicting_relation(db, "ratings")
    elif is_table:
        db.execute_sql("DROP TABLE main.ratings")


def prepare_user_history(
    db: Database, users: Sequence[object] | None, plan: str, log: str = "main.events"
) -> str:
    """Return the name of a relation with the history of `users`, or of all users if it is None."""
    if not build_state.read_state(db).is_implicit:
        return "_recsql.interactions"
    db.run_script("models/events:create_user_histories", users=users, plan=plan, log=log)
    return "_user_histories"
