"""Purges deleted rows by rewriting the file, since DuckDB's DELETE leaves their bytes on disk."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

import duckdb

from recsql.errors import RecsqlError, translate_errors
from recsql.storage import durability, file_format, file_lock, file_opener, temp_directories
from recsql.storage.database import Database, quote_identifier, quote_literal
from recsql.storage.database_file import VersionStamp

_CLEAR_PENDING_FLAG = "DELETE FROM {copy}._recsql_kept.erasure"


def copy_database(db: Database, source: str, path: Path, *final_statements: str) -> Path:
    """Copy the live rows of the attached database `source` to a new file, and return its `path`.

    `final_statements` run after the copy, with `{copy}` replaced by the new database's alias.
    """
    alias = f"_copy_{os.urandom(4).hex()}"
    options = f"READ_WRITE, STORAGE_VERSION {quote_literal(file_format.STORAGE_VERSION)}"
    db.execute_sql(f"ATTACH {quote_literal(path)} AS {alias} ({options})")
    try:
        with db.begin_transaction():
            db.execute_sql(f"COPY FROM DATABASE {quote_identifier(source)} TO {alias}")
        for statement in final_statements:
            db.execute_sql(statement.format(copy=alias))
        # A query that lists tables has a transaction open on the copy too. FORCE waits for it.
        db.execute_sql(f"FORCE CHECKPOINT {alias}")
    finally:
        with suppress(duckdb.Error):
            db.execute_sql(f"DETACH {alias}")
    return path


def mark_purge_pending(db: Database) -> None:
    """Set the flag in the deletion's transaction, so that after a crash the next writer purges."""
    db.execute_sql("INSERT INTO _recsql_kept.erasure VALUES (TRUE)")


def run_pending_purge(db: Database) -> None:
    if db.file.resolved_path and db.fetch_scalar("FROM _recsql_kept.erasure"):
        try:
            with translate_errors():
                _rewrite_file(db, db.file.resolved_path)
        except RecsqlError as error:
            raise RecsqlError(
                "The forgotten users' rows are deleted from the tables, but are still in the bytes "
                f"of {db.path}, which could not be rewritten. The next write will retry. {error}"
            ) from error


def _rewrite_file(db: Database, path: Path) -> None:
    """Replace the file at `path` with a fresh copy. Open connections continue on the copy."""
    file = db.file
    alias = quote_identifier(file.name)
    with temp_directories.create_for_file(file) as directory:
        # Readers continue during the copy, and are blocked only while the files are swapped.
        with suppress(duckdb.TransactionException):
            db.execute_sql("CHECKPOINT")
        copied_version = file.get_version_stamp()
        copy_path = copy_database(db, file.name, directory / "copy.duckdb", _CLEAR_PENDING_FLAG)
        # `open_lock` blocks new connections, whose default database would become `_placeholder`.
        with file.acquire_exclusive_lock(), file.open_lock:
            db.execute_sql(
                f"CHECKPOINT; ATTACH ':memory:' AS _placeholder; USE _placeholder; DETACH {alias}"
            )
            try:
                _swap_files(db, path, copy_path, copied_version)
            finally:
                _attach_database(db, path, alias)
                db.execute_sql(f"USE {alias}; DETACH _placeholder")
    temp_directories.remove_stale_directories(file)


def _swap_files(db: Database, path: Path, copy_path: Path, copied_version: VersionStamp) -> None:
    """Move `copy_path` to `path`. Copy again first if there were commits after `copied_version`."""
    # Under a different alias, no other connection can commit a write that the copy would miss.
    _attach_database(db, path, "_original")
    try:
        if db.file.get_version_stamp() != copied_version:
            copy_path = copy_database(
                db, "_original", copy_path.with_stem("second_copy"), _CLEAR_PENDING_FLAG
            )
        db.execute_sql("CHECKPOINT _original")
        shutil.copymode(path, copy_path)
        if os.name == "posix":
            with suppress(PermissionError):
                os.chown(copy_path, path.stat().st_uid, path.stat().st_gid)
        else:
            db.execute_sql("DETACH _original")  # Windows cannot replace an open file
        durability.rename_durably(copy_path, path)
    finally:
        db.execute_sql("DETACH DATABASE IF EXISTS _original")


def _attach_database(db: Database, path: Path, alias: str) -> None:
    def attempt_attach() -> None:
        try:
            with file_opener.translate_lock_errors():
                db.execute_sql(f"ATTACH {quote_literal(path)} AS {alias} (TYPE duckdb)")
        except duckdb.Error as error:
            if "already attached" in str(error):
                raise file_lock.LockHeldError("a transaction on a connection of your own") from None
            raise

    file_lock.retry_until_unlocked(db.path, attempt_attach)
