"""A readers-writer lock between threads, whose writers can cancel long-running readers."""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

import fasteners  # type: ignore[import-untyped]

CancelCallback = Callable[[], None]


class CancellingLock:
    """Adds cancellation to `fasteners.ReaderWriterLock`, which prefers writers."""

    def __init__(self) -> None:
        self._lock = fasteners.ReaderWriterLock()
        self._cancel_callbacks: list[CancelCallback] = []
        # Held by the writer throughout, so that no callback is registered too late to be called.
        self._registration_lock = threading.Lock()

    @contextmanager
    def acquire_shared(self, cancel_callback: CancelCallback | None = None) -> Iterator[None]:
        """Acquire the lock as a reader. A writer calls `cancel_callback` before it waits."""
        with ExitStack() as stack:
            if cancel_callback:
                with self._registration_lock:
                    self._cancel_callbacks.append(cancel_callback)
                    stack.callback(self._cancel_callbacks.remove, cancel_callback)
            stack.enter_context(self._lock.read_lock())
            yield

    @contextmanager
    def acquire_exclusive(self) -> Iterator[None]:
        """Cancel the readers that have a callback, wait for all readers, and block new ones."""
        with self._registration_lock:
            for cancel_callback in self._cancel_callbacks.copy():
                cancel_callback()
            try:
                with self._lock.write_lock():
                    yield
            finally:
                if self._lock.has_pending_writers:
                    self._discard_pending_writer()

    def _discard_pending_writer(self) -> None:
        """Dequeue a writer whose wait was interrupted by Ctrl-C.

        fasteners leaves it queued, which would block every later reader, and has no public method
        to remove it.
        """
        with self._lock._cond:
            self._lock._pending_writers.clear()
            self._lock._cond.notify_all()
