"""An open database file: the DuckDB instance, locks and caches that its connections share."""

import os
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import duckdb

from recsql.storage.file_format import get_wal_path
from recsql.storage.file_lock import FileLock
from recsql.storage.thread_lock import CancelCallback, CancellingLock

VersionStamp = tuple[tuple[int, int], ...]


class DatabaseFile:
    """Stays open until its last connection closes, and then calls `on_close`.

    `path` is the path as the user wrote it. Without a `resolved_path`, the database is treated as
    in-memory. `open_lock` is held while a connection is opened or closed.
    """

    def __init__(
        self,
        path: Path,
        instance: duckdb.DuckDBPyConnection,
        read_only: bool = False,
        resolved_path: Path | None = None,
        *,
        file_lock: FileLock | None = None,
        open_lock: "threading.RLock | None" = None,
        on_close: Callable[[], object] = lambda: None,
    ) -> None:
        self.path = path
        self.instance = instance
        self.read_only = read_only
        self.resolved_path = resolved_path
        [(self.name, instance_connection_count)] = instance.execute(
            "SELECT current_database(), count FROM duckdb_connection_count()"
        ).fetchall()
        # True if the caller had already opened the file with duckdb.connect().
        self.is_external_instance = instance_connection_count > 1
        self.is_new = False
        self.is_unmodified = False  # new, and not yet written to
        self.should_delete = False
        # The last count of pending edits, keyed by the version for which it is valid.
        self.pending_edit_counts: dict[VersionStamp, int] = {}
        # Values computed since the last write transaction, or None while one is open.
        self.cache: dict[str, object] | None = {}
        self.write_lock = threading.RLock()
        self.copy_lock = threading.RLock()
        self.open_lock = open_lock or threading.RLock()
        self._access_lock = CancellingLock()
        self._file_lock = file_lock
        self._on_close = on_close
        self._connection_count = 0

    def configure_instance(self, spill_directory: Path) -> None:
        """Set the instance-wide options. recsql needs only the built-in extensions."""
        self.instance.execute("SET autoinstall_known_extensions = FALSE")
        self.instance.execute("SET temp_directory = ?", [str(spill_directory)])

    def open_connection(self) -> duckdb.DuckDBPyConnection:
        with self.open_lock:
            connection = self.instance.cursor()
            self._connection_count += 1
        connection.execute("SET enable_progress_bar = FALSE")
        return connection

    def close_connection(self, connection: duckdb.DuckDBPyConnection) -> None:
        with self.open_lock:
            connection.close()
            self._connection_count -= 1
            if not self._connection_count:
                self._close_instance()

    def _close_instance(self) -> None:
        try:
            if self.is_new and not self.is_external_instance:
                # Closing would otherwise rewrite row groups only to merge them.
                with suppress(duckdb.Error):
                    self.instance.execute("SET max_vacuum_tasks = 0")
            self.instance.close()
            if self.resolved_path and self.should_delete:
                self.resolved_path.unlink(missing_ok=True)
                get_wal_path(self.resolved_path).unlink(missing_ok=True)
        finally:
            self._on_close()
            if self._file_lock:
                self._file_lock.release_lock()

    @contextmanager
    def acquire_shared_lock(self, cancel_callback: CancelCallback | None = None) -> Iterator[None]:
        """Register the block as a reader, which excludes only `acquire_exclusive_lock`.

        Readers run concurrently with each other and with the holders of `write_lock` and
        `copy_lock`.
        """
        with self._access_lock.acquire_shared(cancel_callback):
            yield

    @contextmanager
    def acquire_exclusive_lock(self) -> Iterator[None]:
        """Acquire exclusive access to the file among this process's threads.

        Waits for any write or copy, cancels the readers that passed a `cancel_callback`, waits for
        the other readers, and blocks new ones until the context exits.
        """
        with self.write_lock, self.copy_lock, self._access_lock.acquire_exclusive():
            yield

    def announce_address(self, address: str) -> None:
        if self._file_lock:
            self._file_lock.announce_address(address)

    def get_version_stamp(self) -> VersionStamp:
        """Return the size and mtime of the file and its WAL, which any commit changes."""
        paths = (self.resolved_path, get_wal_path(self.resolved_path)) if self.resolved_path else ()
        stats = [path.stat() for path in paths if path.exists()]
        return tuple((stat.st_size, stat.st_mtime_ns) for stat in stats)

    def get_working_directory(self) -> Path:
        """Return the directory for temporary files: the file's own if writable, else the OS's."""
        if self.resolved_path and os.access(self.resolved_path.parent, os.W_OK):
            return self.resolved_path.parent
        return Path(tempfile.gettempdir())
