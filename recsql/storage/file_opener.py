"""Opens a database file under an inter-process lock, and tracks the files that are open."""

import os
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from recsql.errors import NotRecsqlError, RecsqlError
from recsql.storage.database_file import DatabaseFile
from recsql.storage.file_format import is_duckdb_file
from recsql.storage.file_lock import FileLock, LockHeldError, retry_until_unlocked

_LOCK_ERROR_PATTERN = re.compile(r"Could not set lock|already open in")
_HOLDER_PATTERN = re.compile(r"(?:held|open) in\s+(.*?\(PID \d+\))", re.DOTALL)

# The key includes the process id, since a forked child must acquire its own file lock.
_open_files: dict[tuple[int, Path], DatabaseFile] = {}
_open_locks: dict[Path, threading.RLock] = {}


def get_open_lock(resolved_path: Path) -> threading.RLock:
    """Return the mutex under which this process opens and closes connections to a file."""
    return _open_locks.setdefault(resolved_path, threading.RLock())


def find_open_file(path: Path, read_only: bool) -> DatabaseFile | None:
    """Return the file if this process has it open. Raise RecsqlError if `read_only` differs."""
    file = _open_files.get((os.getpid(), path.resolve()))
    if file and file.read_only != read_only:
        mode = "read-only" if file.read_only else "for writing"
        raise RecsqlError(
            f"This process has {path} open {mode}, and DuckDB allows one access mode per process. "
            f"Connect with `read_only={file.read_only}`, or close the other connection."
        )
    return file


def open_file(
    path: Path, read_only: bool, create_file: Callable[[Path], None] | None = None
) -> DatabaseFile:
    """Open `path`, waiting while another process has it locked.

    If the file is missing, `create_file` is called with its resolved path, under the lock.
    """
    resolved_path = path.resolve()

    def attempt_open() -> DatabaseFile:
        file_lock = _acquire_file_lock(resolved_path, read_only)
        try:
            is_new = create_file is not None and not resolved_path.exists()
            if create_file and is_new:
                create_file(resolved_path)
            file = DatabaseFile(
                path,
                _open_instance(path, read_only),
                read_only,
                resolved_path,
                file_lock=file_lock,
                open_lock=get_open_lock(resolved_path),
                on_close=lambda: _open_files.pop((os.getpid(), resolved_path), None),
            )
        except BaseException:
            if file_lock:
                file_lock.release_lock()
            raise
        file.is_new = file.is_unmodified = is_new
        return file

    file = _open_files[os.getpid(), resolved_path] = retry_until_unlocked(path, attempt_open)
    return file


def _acquire_file_lock(resolved_path: Path, read_only: bool) -> FileLock | None:
    lock_path = resolved_path.with_name(f".{resolved_path.name}.recsql-lock")
    try:
        return FileLock(lock_path, shared=read_only)
    except OSError:
        if read_only:  # in a read-only directory, rely on DuckDB's own lock
            return None
        raise


def _open_instance(path: Path, read_only: bool) -> duckdb.DuckDBPyConnection:
    path.stat()  # raises if the file is missing: DuckDB would create one that 1.4 cannot read
    # DuckDB would open and close another program's file, releasing the caller's POSIX locks.
    if os.name == "posix" and not is_duckdb_file(path):
        raise NotRecsqlError(path)
    # The prefix stops DuckDB from opening a CSV or SQLite file as a database. It also stops the
    # caller's own duckdb.connect() from sharing the instance, so it is omitted for *.duckdb.
    prefix = "" if path.suffix == ".duckdb" else "duckdb:"
    try:
        with translate_lock_errors():
            return duckdb.connect(f"{prefix}{path.resolve()}", read_only)
    except duckdb.IOException as error:
        raise NotRecsqlError(path) if "not a valid DuckDB" in str(error) else error from None


@contextmanager
def translate_lock_errors() -> Iterator[None]:
    """Convert a conflict on DuckDB's own file lock into a LockHeldError that names the holder."""
    try:
        yield
    except duckdb.IOException as error:
        if not _LOCK_ERROR_PATTERN.search(str(error)):
            raise
        holder = _HOLDER_PATTERN.search(str(error))
        raise LockHeldError(holder[1] if holder else "another process") from None
