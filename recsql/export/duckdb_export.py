"""Writes a compact copy of the file. Only live rows are copied, so it has no deleted data."""

import shutil
from contextlib import closing
from pathlib import Path

import duckdb

from recsql.definitions import sql_loader
from recsql.errors import NotRecsqlError, RecsqlError
from recsql.lifecycle import incremental, initialization, rebuild
from recsql.models import saved_lists
from recsql.storage import durability, file_format, file_opener, purge, temp_directories
from recsql.storage.database import Database, fetch_records


def export_database(db: Database, target: Path) -> None:
    target = target.resolve()
    _validate_replaceable(db, target)
    with temp_directories.create_for_file(
        db.file, temp_directories.require_parent_directory(target)
    ) as temp_directory:
        temp_path = purge.copy_database(db, db.file.name, temp_directory / "copy.duckdb")
        with closing(initialization.open_database(temp_path, read_only=False)) as copy:
            is_stale = incremental.apply_pending_changes(copy)
            rebuild.define_constants(copy)
            copy.run_script(
                "export/duckdb_export:mark_exported",
                checksum=rebuild.compute_user_tables_checksum(copy),
                definitions=[*_get_user_definitions(copy)],
            )
            saved_lists.warn_of_list_age(copy)
            if is_stale:
                # The rows that the refresh deleted are still in the copy's bytes.
                temp_path = purge.copy_database(
                    copy, copy.file.name, temp_directory / "refreshed.duckdb"
                )
            copy.execute_sql("CHECKPOINT")
        if mode_source := target if target.exists() else db.file.resolved_path:
            shutil.copymode(mode_source, temp_path)
        file_format.get_wal_path(target).unlink(missing_ok=True)
        durability.rename_durably(temp_path, target)


def _validate_replaceable(db: Database, target: Path) -> None:
    """Raise unless `target` is absent, or is an export whose replacement would lose nothing."""
    source = db.file.resolved_path
    if source and (
        target == file_format.get_wal_path(source) or (target.exists() and target.samefile(source))
    ):
        raise RecsqlError(f"{target} is the file being exported; choose another name.")
    if not target.exists():
        return
    not_export_error = RecsqlError(
        f"{target} exists and is not a recsql export; choose another name."
    )
    try:
        file = file_opener.find_open_file(target, read_only=True) or file_opener.open_file(
            target, read_only=True
        )
        with closing(Database(file)) as previous_export:
            exported = fetch_records(previous_export.execute_sql("FROM _recsql_kept.exported"))
            if not exported:
                raise not_export_error
            checksum = rebuild.compute_user_tables_checksum(previous_export)
            definitions = _get_user_definitions(previous_export)
    except (NotRecsqlError, duckdb.CatalogException, duckdb.BinderException):
        raise not_export_error from None
    if exported[0]["checksum"] != checksum:
        raise RecsqlError(f"{target} has been changed since its export; move or delete it first.")
    safe_checksums = {*exported[0].get("definitions", ()), *_get_user_definitions(db)}
    added_names = sorted(name for key, name in definitions.items() if key not in safe_checksums)
    if added_names:
        raise RecsqlError(
            f"A new export would lose what was saved in {target}: {', '.join(added_names)}. "
            f"Define them in {db.path}, so that every export has them, or move {target} first."
        )


def _get_user_definitions(db: Database) -> dict[int, str]:
    """Return the names of the user-defined views, macros and other objects, by checksum."""
    public_names = [
        Path(name).name for name in sql_loader.list_definitions() if name.startswith("public/")
    ]
    return dict(
        db.run_script(
            "export/duckdb_export:list_user_definitions", public_names=public_names
        ).fetchall()
    )
