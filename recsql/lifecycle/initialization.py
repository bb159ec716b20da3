"""Opens a recsql file, creating or upgrading it where necessary."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import duckdb

from recsql.definitions import sql_loader
from recsql.errors import RecsqlError, UsageError
from recsql.lifecycle import rebuild
from recsql.messages import log_warning
from recsql.registry import settings
from recsql.storage import durability, file_format, file_opener, migrations, purge, temp_directories
from recsql.storage.database import Database
from recsql.storage.database_file import DatabaseFile


def open_database(
    name: str | os.PathLike[str], *, read_only: bool, create: bool = False
) -> Database:
    """Return a connection to the file `name`, or to a new in-memory database for ":memory:".

    A file from another release is upgraded first, even with `read_only`. Raises RecsqlError if the
    file is missing and `create` is false, is not a recsql file, is too new, or stays locked.
    """
    path = Path(name)
    if os.fspath(name).startswith(":memory:"):
        if read_only:
            raise UsageError("An in-memory database starts empty, so it cannot be read-only.")
        return _create_in_memory(path)
    if create:
        temp_directories.require_parent_directory(path)
    elif not path.exists():
        raise RecsqlError(f"{path} does not exist; `recsql load` creates it.")

    with file_opener.get_open_lock(path.resolve()):
        if file := file_opener.find_open_file(path, read_only):
            return Database(file)
        db = Database(file_opener.open_file(path, read_only, _create_file if create else None))
        with _close_on_error(db):
            is_current = migrations.is_current(db) and _is_built_by_this_release(db)
            if is_current or not read_only:
                _initialize_database(db, is_current)
                return db
        db.close()
        _upgrade_for_reader(path)
        return open_database(path, read_only=True)


def _initialize_database(db: Database, is_current: bool) -> None:
    # Instance-wide options are left unchanged if the caller opened the DuckDB instance.
    owns_instance = not db.file.is_external_instance
    if owns_instance:
        db.file.configure_instance(temp_directories.get_spill_directory(db.file))
    if not db.read_only:
        temp_directories.remove_stale_directories(db.file)
        if owns_instance:
            # Start with the default, since the file's `memory` may be too low for a rebuild.
            settings.apply_limit(db, "memory", settings.SETTINGS["memory"].default)
        if not is_current:
            _upgrade_database(db, migrations.read_format_version(db))
        try:
            purge.run_pending_purge(db)
        except RecsqlError as error:
            log_warning(error)  # the file must still open, so that the user can fix the cause
    config = settings.read_config(db)
    for limit in settings.LIMITS if owns_instance else ():
        settings.apply_limit(db, limit, config[limit])


@contextmanager
def _close_on_error(db: Database) -> Iterator[None]:
    try:
        yield
    except BaseException:
        # Closing would otherwise checkpoint the WAL into a file that may not be a recsql file.
        if not db.file.is_external_instance:
            with suppress(duckdb.Error):
                db.execute_sql("PRAGMA disable_checkpoint_on_shutdown")
        db.close()
        raise


def _upgrade_database(db: Database, from_version: int) -> None:
    """Apply the migrations after `from_version` and rebuild the models, in one transaction."""
    with db.begin_write_transaction():
        is_export = from_version and db.fetch_scalar("SELECT count(*) FROM _recsql_kept.exported")
        old_checksum = rebuild.compute_user_tables_checksum(db) if is_export else None
        migrations.apply_migrations(db, from_version)
        rebuild.drop_derived_schema(db)
        rebuild.rebuild_models(db)
        if is_export:  # an export that the user has not modified must remain replaceable
            statement = "UPDATE _recsql_kept.exported SET checksum = ? WHERE checksum = ?"
            db.execute_sql(statement, rebuild.compute_user_tables_checksum(db), old_checksum)
    if 0 < from_version < (version := migrations.read_format_version(db)):
        log_warning(
            f"Upgraded {db.path} from format version {from_version} to {version}. "
            "The older recsql release that wrote it can no longer open it."
        )


def _upgrade_for_reader(path: Path) -> None:
    try:
        open_database(path, read_only=False).close()
    except (duckdb.Error, OSError, RecsqlError) as error:
        raise RecsqlError(
            f"{path} is from another release of recsql and could not be upgraded; "
            f"run `recsql refresh` on it with write access. ({error})"
        ) from error


def _create_in_memory(path: Path) -> Database:
    db = Database(DatabaseFile(path, duckdb.connect()))
    _upgrade_database(db, from_version=0)
    _initialize_database(db, is_current=True)
    return db


def _create_file(path: Path) -> None:
    """Create `path` atomically: build the file in a temporary directory, and then rename it."""
    with temp_directories.create_temp_directory(path.parent) as directory:
        temp_path = directory / "new.duckdb"
        instance = duckdb.connect(
            temp_path, config={"storage_compatibility_version": file_format.STORAGE_VERSION}
        )
        with closing(Database(DatabaseFile(temp_path, instance))) as db:
            _upgrade_database(db, from_version=0)
            db.execute_sql("CHECKPOINT")  # closing also checkpoints, but hides a full disk
        # The WAL of a deleted file with the same name would be replayed into the new file.
        file_format.get_wal_path(path).unlink(missing_ok=True)
        durability.rename_durably(temp_path, path)


def _is_built_by_this_release(db: Database) -> bool:
    try:
        return bool(
            db.fetch_scalar("SELECT sql_hash FROM _recsql.build") == sql_loader.compute_sql_hash()
        )
    except duckdb.CatalogException:
        return False
