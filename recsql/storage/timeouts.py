"""A timeout on all the SQL that a block runs, on any connection."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar

import duckdb

from recsql.errors import OutOfTimeError

_INTERRUPT_INTERVAL_SECONDS = 0.05


class _Timeout:
    def __init__(self, seconds: float | None) -> None:
        self.seconds = seconds
        self.connection: duckdb.DuckDBPyConnection | None = None
        self.has_expired = False
        self.cancel_event, self.exit_event = threading.Event(), threading.Event()

    def interrupt_on_expiry(self) -> None:
        self.cancel_event.wait(self.seconds)
        # Repeat, since DuckDB discards an interrupt that arrives just before a statement starts.
        while not self.exit_event.is_set():
            self.has_expired = True
            if self.connection is not None:
                with suppress(duckdb.ConnectionException):
                    self.connection.interrupt()
            self.exit_event.wait(_INTERRUPT_INTERVAL_SECONDS)

    def make_error(self) -> OutOfTimeError:
        if self.seconds is None:
            return OutOfTimeError(
                "The operation was cancelled, because another needed exclusive access to the file."
            )
        return OutOfTimeError(f"The request exceeded the time limit of {self.seconds:g} seconds.")


_current_timeout: ContextVar[_Timeout | None] = ContextVar("current_timeout", default=None)


def has_timeout() -> bool:
    return _current_timeout.get() is not None


def register_connection(connection: duckdb.DuckDBPyConnection) -> None:
    """Make `connection` the one that the current timeout interrupts. Call before each statement."""
    if timeout := _current_timeout.get():
        timeout.connection = connection
        if timeout.has_expired:
            raise timeout.make_error()


@contextmanager
def enforce_timeout(seconds: float | None) -> Iterator[Callable[[], None]]:
    """Interrupt the block's SQL with OutOfTimeError after `seconds`, or never if that is None.

    Yields a callback with which any thread can cancel the block earlier.
    """
    token = _current_timeout.set(timeout := _Timeout(seconds))
    (watchdog := threading.Thread(target=timeout.interrupt_on_expiry, daemon=True)).start()
    try:
        yield timeout.cancel_event.set
    except duckdb.Error as error:
        if timeout.has_expired:
            raise timeout.make_error() from error
        raise
    finally:
        timeout.exit_event.set()
        timeout.cancel_event.set()
        watchdog.join()
        _current_timeout.reset(token)
