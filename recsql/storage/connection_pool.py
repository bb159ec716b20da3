"""A pool that gives each request its own connection, so that threads can query concurrently."""

import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext, suppress

from recsql.errors import RecsqlError, translate_errors
from recsql.storage.database import Database
from recsql.storage.timeouts import enforce_timeout


class ConnectionPool:
    def __init__(self, first_connection: Database, read_timeout_seconds: float | None) -> None:
        self.file = first_connection.file
        self._read_timeout_seconds = read_timeout_seconds
        self._idle_connections = [first_connection]
        self._open_connections = [first_connection]
        self._user_sql_connection: Database | None = None
        self._user_sql_lock = threading.RLock()

    @contextmanager
    def open_read_connection(self) -> Iterator[Database]:
        """Yield a connection that reads from a snapshot, under the pool's read timeout."""
        seconds = self._read_timeout_seconds
        timeout = nullcontext() if seconds is None else enforce_timeout(seconds)
        with translate_errors(), self._borrow_connection() as db, db.begin_snapshot(), timeout:
            yield db

    @contextmanager
    def open_background_connection(self) -> Iterator[Database]:
        """Yield a new connection that holds no lock, for a long task.

        It is closed on exit, which drops its temporary tables.
        """
        with translate_errors(), closing(db := self._create_connection()):
            try:
                yield db
            finally:
                with suppress(ValueError):
                    self._open_connections.remove(db)

    @contextmanager
    def open_write_connection(self) -> Iterator[Database]:
        """Yield a connection under the file's `write_lock`, which all pools of a process share."""
        with translate_errors(), self.file.write_lock, self._borrow_connection() as db:
            yield db

    @contextmanager
    def open_user_sql_connection(self) -> Iterator[Database]:
        """Yield the one connection that is reserved for the user's SQL.

        The user's temporary tables persist on it, and cannot shadow a table in recsql's queries.
        """
        with translate_errors(), self._user_sql_lock:
            self._user_sql_connection = self._user_sql_connection or self._create_connection()
            yield self._user_sql_connection

    def close(self, delete_if_unmodified: bool = False) -> None:
        """Close all connections. `delete_if_unmodified` deletes a new file that has no writes."""
        with translate_errors(), self.file.acquire_exclusive_lock():
            self.file.should_delete = delete_if_unmodified and self.file.is_unmodified
            self._idle_connections.clear()
            while self._open_connections:
                self._open_connections.pop().close()

    @contextmanager
    def _borrow_connection(self) -> Iterator[Database]:
        try:
            db = self._idle_connections.pop()
        except IndexError:
            db = self._create_connection()
        try:
            yield db
        finally:
            self._idle_connections.append(db)

    def _create_connection(self) -> Database:
        if not self._open_connections:
            raise RecsqlError(f"This connection to {self.file.path} is closed.")
        self._open_connections.append(db := Database(self.file))
        return db
