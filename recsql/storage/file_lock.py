"""An inter-process lock on a separate lock file.

DuckDB's lock is a POSIX record lock, which a process loses when it closes any other descriptor of
the database file, for example after copying it. This lock lasts until it is released or its
process exits.
"""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import IO, TypeVar

import portalocker

from recsql.errors import RecsqlError

Result = TypeVar("Result")

# Restarts whenever the holder changes, so that every command in a queue of short ones succeeds.
_HOLDER_TIMEOUT_SECONDS = 5.0
_TOTAL_TIMEOUT_SECONDS = 120.0

_ACQUIRED, _RELEASED = "+", "-"


class LockHeldError(Exception):
    """The requested lock is unavailable. The message names its holder."""

    advice = (
        "Close that connection or wait for it to finish, and try again. "
        "Long-running readers can attach a copy from `recsql export` instead."
    )


class ServerLockError(LockHeldError):
    advice = (
        "Send queries and new rows to that address, read the copy that `recsql serve --publish` "
        "writes, or stop the server first."
    )


def retry_until_unlocked(path: Path, attempt: Callable[[], Result]) -> Result:
    """Call `attempt` until it raises no LockHeldError, and return its result.

    Raises RecsqlError, which names `path` and the holder, when either timeout expires.
    """
    with suppress(LockHeldError):
        return attempt()

    import tenacity  # only under contention, so that it adds nothing to a command's startup

    holder, held_since = "", 0.0

    def has_timed_out(state: tenacity.RetryCallState) -> bool:
        nonlocal holder, held_since
        now, current_holder = time.monotonic(), str(state.outcome and state.outcome.exception())
        if current_holder != holder:
            holder, held_since = current_holder, now
        return (
            now - held_since > _HOLDER_TIMEOUT_SECONDS
            or now - state.start_time > _TOTAL_TIMEOUT_SECONDS
        )

    retry = tenacity.Retrying(
        retry=tenacity.retry_if_exception_type(LockHeldError),
        wait=tenacity.wait_random(0.05, 0.15),
        stop=has_timed_out,
        reraise=True,
    )
    try:
        return retry(attempt)
    except LockHeldError as error:
        raise RecsqlError(f"{path} is locked by {error}. {error.advice}") from None


class FileLock:
    """A non-blocking lock: the constructor acquires it or raises LockHeldError.

    Each process appends `PID@+` to the lock file when it acquires the lock, and `PID@-` when it
    releases it. The last holder deletes the file.
    """

    def __init__(self, path: Path, shared: bool = False) -> None:
        self._path, self._pid = path, os.getpid()
        while True:
            self._handle = _open_lock_file(path)
            if not self._try_acquire(shared):
                with self._handle:
                    raise self._make_holder_error()
            if self._is_handle_current():
                break
            self._handle.close()
        self._append_entry(_ACQUIRED)

    def announce_address(self, address: str) -> None:
        """Record the holder's server `address`, for the error that a blocked process reports."""
        self._append_entry(_ACQUIRED, address)

    def release_lock(self) -> None:
        with self._handle:
            if os.getpid() == self._pid:  # a forked child must not unlock its parent's handle
                self._append_entry(_RELEASED)
                portalocker.unlock(self._handle)
                if self._try_acquire(shared=False) and self._is_handle_current():
                    with suppress(OSError):
                        self._path.unlink()

    def _try_acquire(self, shared: bool) -> bool:
        mode = portalocker.LOCK_SH if shared else portalocker.LOCK_EX
        with suppress(portalocker.LockException):
            portalocker.lock(self._handle, mode | portalocker.LOCK_NB)
            return True
        return False

    def _is_handle_current(self) -> bool:
        """Return False if the previous holder deleted the lock file after this handle opened it."""
        with suppress(FileNotFoundError):
            return os.path.samestat(os.fstat(self._handle.fileno()), self._path.stat())
        return False

    def _append_entry(self, status: str, address: str = "") -> None:
        with suppress(OSError):
            self._handle.write(f"{self._pid}@{status}{address} ".encode())

    def _make_holder_error(self) -> LockHeldError:
        with suppress(OSError):
            self._handle.seek(0)
            entries = self._handle.read().decode(errors="replace").split()
            status_by_pid = dict(entry.partition("@")[::2] for entry in entries)
            for pid, status in reversed(status_by_pid.items()):
                if status == _ACQUIRED:
                    return LockHeldError(f"recsql (PID {pid})")
                if status.startswith(_ACQUIRED):
                    address = status.removeprefix(_ACQUIRED)
                    return ServerLockError(f"`recsql serve` (PID {pid}) at {address}")
        return LockHeldError("another recsql process")


def _open_lock_file(path: Path) -> IO[bytes]:
    try:
        return path.open("a+b", buffering=0)
    except PermissionError:
        if not path.exists():
            raise
        return path.open("rb", buffering=0)  # another user owns it, but it can still be locked
