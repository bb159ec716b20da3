"""Copies a database that this process has open, so that reading it cannot release its locks."""

import subprocess
import sys
from pathlib import Path

import tenacity

from recsql.errors import RecsqlError
from recsql.storage import descriptors

_DUCKDB_HEADER_BYTES = 3 * 4096  # every checkpoint changes these
_DUCKDB_WAL_SUFFIXES = (".wal", ".wal.checkpoint")
_COPY_ATTEMPTS = 5
_RETRY_DELAY_SECONDS = 0.1
_BUSY_TIMEOUT_SECONDS = 5

# The read transaction applies the busy timeout: backup() alone would wait for a lock forever.
_SQLITE_BACKUP_SCRIPT = """
import sqlite3, sys
try:
    source = sqlite3.connect(sys.argv[1], uri=True, timeout=float(sys.argv[3]))
    source.executescript("BEGIN; SELECT count(*) FROM sqlite_master")
    source.backup(sqlite3.connect(sys.argv[2]))
except sqlite3.Error as error:
    sys.exit(str(error))
"""


def copy_duckdb(source: Path, target: Path) -> None:
    """Copy the committed state of a DuckDB database. Retries if a checkpoint intervenes."""
    retrying = tenacity.Retrying(
        stop=tenacity.stop_after_attempt(_COPY_ATTEMPTS),
        wait=tenacity.wait_incrementing(_RETRY_DELAY_SECONDS, _RETRY_DELAY_SECONDS),
        retry=tenacity.retry_if_result(lambda is_consistent: not is_consistent),
    )
    try:
        retrying(_copy_duckdb_files, source, target)
    except tenacity.RetryError:
        raise RecsqlError(
            f"{source} is open in this process and changed during each of {_COPY_ATTEMPTS} "
            "attempts to copy it. Pause the writes, or pass a relation from that connection "
            "instead of a path."
        ) from None


def _copy_duckdb_files(source: Path, target: Path) -> bool:
    """Copy the database and its WAL. Returns False if a checkpoint made the copy inconsistent."""
    for suffix in _DUCKDB_WAL_SUFFIXES:
        Path(f"{target}{suffix}").unlink(missing_ok=True)
    _, wal_suffixes = state = _read_checkpoint_state(source)
    try:
        # The WAL is copied first, since it may refer to new blocks of the main file.
        for suffix in (*wal_suffixes, ""):
            descriptors.copy_file(Path(f"{source}{suffix}"), Path(f"{target}{suffix}"))
        return _read_checkpoint_state(source) == state
    except FileNotFoundError:  # a checkpoint deleted the WAL
        return False


def _read_checkpoint_state(path: Path) -> tuple[bytes, list[str]]:
    header = descriptors.read_bytes(path, _DUCKDB_HEADER_BYTES)
    return header, [suffix for suffix in _DUCKDB_WAL_SUFFIXES if Path(f"{path}{suffix}").exists()]


def copy_sqlite(source: Path, target: Path) -> None:
    """Copy the committed state of a SQLite database.

    A subprocess has its own locks, so this is safe whichever SQLite library the caller links.
    """
    arguments = [f"{source.as_uri()}?mode=ro", str(target), str(_BUSY_TIMEOUT_SECONDS)]
    result = subprocess.run(
        [sys.executable, "-I", "-S", "-c", _SQLITE_BACKUP_SCRIPT, *arguments],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    if result.returncode:
        reason = result.stderr.strip() or f"exit status {result.returncode}"
        raise RecsqlError(f"{source} could not be read as a SQLite file: {reason}.")
