"""Background tasks that run after writes: refitting the models and publishing the export."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from recsql import OutOfTimeError, Recommender, RecsqlError

logger = logging.getLogger("recsql.server")

_MIN_COOLDOWN_SECONDS = 1.0
_COOLDOWN_PER_RUN_SECOND = 4


class _BackgroundTask(threading.Thread):
    """A debounced task. A cooldown after each run limits it to a fifth of the elapsed time."""

    def __init__(self, name: str, action: Callable[[], object]) -> None:
        super().__init__(name=name, daemon=True)
        self._action = action
        self._is_due, self._must_stop = threading.Event(), threading.Event()
        self.start()

    def trigger_run(self) -> None:
        self._is_due.set()

    def request_stop(self) -> None:
        self._must_stop.set()
        self.trigger_run()

    def run(self) -> None:
        cooldown_seconds = _MIN_COOLDOWN_SECONDS
        while not self._must_stop.wait(cooldown_seconds) and self._is_due.wait():
            self._is_due.clear()
            start_time = time.monotonic()
            try:
                if not self._must_stop.is_set():
                    self._action()
            except OutOfTimeError:
                self.trigger_run()
            except RecsqlError as error:
                if not self._must_stop.is_set():
                    logger.error(
                        "Could not %s; the next write will try again. %s", self.name, error
                    )
            cooldown_seconds = max(
                _MIN_COOLDOWN_SECONDS, _COOLDOWN_PER_RUN_SECOND * (time.monotonic() - start_time)
            )


@contextmanager
def run_background_tasks(
    db: Recommender[str], publish_path: Path | None
) -> Iterator[Callable[[], None]]:
    """Yield the callback to call after a write. On exit, close `db`, which cancels any refit."""

    def publish_export() -> None:
        if publish_path:
            db.export(publish_path)

    def refit_models() -> None:
        db.catch_up()
        publish_task.trigger_run()

    def on_write() -> None:
        refit_task.trigger_run()
        publish_task.trigger_run()

    db.refresh()
    publish_export()
    publish_task = _BackgroundTask("publish", publish_export)
    refit_task = _BackgroundTask("refit", refit_models)
    with ExitStack() as shutdown_stack:
        # The callbacks run in reverse order.
        for callback in (
            refit_task.join,
            db.close,
            publish_export,
            publish_task.join,
            publish_task.request_stop,
        ):
            shutdown_stack.callback(callback)
        shutdown_stack.callback(refit_task.request_stop)
        yield on_write
