"""A temporary database for models that must see only part of the ratings."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

import duckdb

from recsql.lifecycle import rebuild
from recsql.registry import method_registry, settings
from recsql.storage import migrations, temp_directories
from recsql.storage.database import Database
from recsql.storage.database_file import DatabaseFile

_RATING_COLUMNS = "user_id, item_id, rating"
_EVENT_COLUMNS = "user_id, item_id, event, quantity, occurred_at, order_id"


@contextmanager
def create_scratch_database(db: Database, **overrides: object) -> Iterator[Database]:
    """Yield an in-memory database with the items and settings of `db`, but no models.

    Its table `_source` has the ratings or events. `overrides` replace settings.
    """
    with (
        temp_directories.create_for_file(db.file) as directory,
        closing(Database(DatabaseFile(db.path, duckdb.connect()))) as scratch_db,
    ):
        scratch_db.file.configure_instance(spill_directory=directory / "spill")
        migrations.apply_migrations(scratch_db, from_version=0)
        untrained_settings = {
            "method": settings.SETTINGS["method"].default,
            "ranking": method_registry.UNFITTED_RANKER,
        }
        for name, text in (settings.read_raw_settings(db) | untrained_settings | overrides).items():
            settings.store_setting(scratch_db, name, text)
        for limit in settings.LIMITS:
            settings.apply_limit(scratch_db, limit, settings.read_config(scratch_db)[limit])
        rebuild.validate_ratings(db, settings.read_config(db))
        db.copy_relation("main.items", scratch_db, "_items")
        scratch_db.execute_sql(
            "CREATE OR REPLACE TABLE main.items AS FROM _items; DROP TABLE _items"
        )
        db.copy_relation(
            settings.get_source_table(settings.read_raw_settings(db)), scratch_db, "_source"
        )
        yield scratch_db


def train_on_split(scratch_db: Database, seed: int, share: float = 1) -> dict[str, int]:
    """Build the models from the training part of `_split`, and put the rest in `_test`.

    Only a seeded fraction `share` of the training part is used. Return the row counts of both.
    """
    raw_settings = settings.read_raw_settings(scratch_db)
    is_implicit = settings.is_implicit(raw_settings)
    identifiers = {
        "source": settings.get_source_table(raw_settings),
        "columns": _EVENT_COLUMNS if is_implicit else _RATING_COLUMNS,
    }
    row_counts = scratch_db.fetch_row(
        "training/scratch_database:apply_split", identifiers, seed=seed, share=share
    )
    scratch_db.run_script("models/factors:clear_training")
    rebuild.rebuild_models(scratch_db)
    if is_implicit:
        scratch_db.run_script("training/scratch_database:convert_test_events")
    return row_counts
