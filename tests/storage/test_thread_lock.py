"""The readers-writer lock between threads."""

import threading
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

import pytest

from recsql.storage.thread_lock import CancellingLock


def test_interrupted_writer_does_not_block_later_readers(monkeypatch):
    lock, is_reading, may_finish = CancellingLock(), threading.Event(), threading.Event()

    def read_until(event):
        with lock.acquire_shared():
            is_reading.set()
            return event.wait(60)

    with ThreadPoolExecutor() as threads:
        threads.submit(read_until, may_finish)
        assert is_reading.wait(60)
        with monkeypatch.context() as patched:
            patched.setattr(lock._lock._cond, "wait", Mock(side_effect=KeyboardInterrupt))
            with pytest.raises(KeyboardInterrupt), lock.acquire_exclusive():
                pytest.fail("The writer acquired a lock that a reader holds.")
        may_finish.set()
    later_reader = threading.Thread(target=read_until, args=[may_finish], daemon=True)
    later_reader.start()
    later_reader.join(10)
    assert not later_reader.is_alive()
