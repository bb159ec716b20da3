"""Micro-batching: passes concurrent requests to one call of a handler."""

import asyncio
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

BatchKey = TypeVar("BatchKey", bound=Hashable)

_POLL_INTERVAL_SECONDS = 0.002
_MAX_POLLS = 10


@dataclass
class _PendingRequest:
    request: object
    outcome: asyncio.Future[Any]
    started: asyncio.Event = field(default_factory=asyncio.Event)


@dataclass
class RequestBatcher(Generic[BatchKey]):
    """Queues requests with the same key while a batch runs, for up to `batch_timeout_seconds`."""

    # Returns a result or an exception for each request.
    handler: Callable[[BatchKey, list[Any]], Sequence[Any]]
    executor: Executor
    batch_timeout_seconds: float | None
    _queues: dict[BatchKey, list[_PendingRequest]] = field(default_factory=dict)
    _tasks: set[asyncio.Task[None]] = field(default_factory=set)

    async def submit_request(
        self, batch_key: BatchKey, request: object, queue_timeout_seconds: float
    ) -> Any:
        """Return the handler's result for `request`, or raise its exception.

        Raises TimeoutError if its batch does not start within `queue_timeout_seconds`. The request
        is then never executed.
        """
        if batch_key not in self._queues:
            self._queues[batch_key] = []
            self._start_task(self._process_queue(batch_key))
        self._queues[batch_key].append(pending := _PendingRequest(request, asyncio.Future()))
        try:
            await asyncio.wait_for(pending.started.wait(), queue_timeout_seconds)
        except TimeoutError:
            if not pending.started.is_set():
                raise
        finally:
            if not pending.started.is_set():
                self._queues[batch_key].remove(pending)
        if isinstance(outcome := await asyncio.shield(pending.outcome), Exception):
            raise outcome
        return outcome

    def _start_task(self, coroutine: Any) -> asyncio.Task[None]:
        self._tasks.add(task := asyncio.create_task(coroutine))
        task.add_done_callback(self._tasks.discard)
        return task

    async def _process_queue(self, batch_key: BatchKey) -> None:
        while batch := await self._collect_batch(self._queues[batch_key]):
            await asyncio.wait(
                [self._start_task(self._run_batch(batch_key, batch))],
                timeout=self.batch_timeout_seconds,
            )
        del self._queues[batch_key]

    @staticmethod
    async def _collect_batch(queue: list[_PendingRequest]) -> list[_PendingRequest]:
        """Wait until `queue` stops growing, then remove and return its requests.

        The clients of the previous batch are about to send again, and one call is cheaper than two.
        """
        for _ in range(_MAX_POLLS):
            previous_length = len(queue)
            await asyncio.sleep(_POLL_INTERVAL_SECONDS)
            if len(queue) == previous_length:
                break
        batch, queue[:] = queue[:], []
        for pending in batch:
            pending.started.set()
        return batch

    async def _run_batch(self, batch_key: BatchKey, batch: list[_PendingRequest]) -> None:
        requests = [pending.request for pending in batch]
        try:
            outcomes = await asyncio.wrap_future(
                self.executor.submit(self.handler, batch_key, requests)
            )
        except Exception as error:
            outcomes = [error] * len(batch)
        for pending, outcome in zip(batch, outcomes, strict=True):
            pending.outcome.set_result(outcome)
