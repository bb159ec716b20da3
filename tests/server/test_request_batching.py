"""RequestBatcher, and the batch methods `add` and `recommend_each` that the server calls."""

import asyncio
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest
from helpers import make_random_log, make_random_ratings, make_ratings_frame, read_stored_ratings
from server_support import make_rating_record

import recsql
from recsql.server.batcher import RequestBatcher


def test_invalid_batch_does_not_affect_the_other_batches(db):
    db.config("scale", (1, 5))
    outcomes = db.add(
        "ratings",
        [make_rating_record("a", "x", 1), make_rating_record("a", "x", 2)],
        [make_rating_record("b", "x", 3), make_rating_record("b", "y", 6)],
        b"user;item;rating\nc;x;3,5",
        [],
        [make_rating_record("d", None, 3)],
        [make_rating_record("a", "x", 5, "2020-01-01")],
    )
    assert [outcomes[index] for index in (0, 2, 3, 5)] == [1, 1, 0, 0]
    assert "outside the scale" in str(outcomes[1])
    assert "id is missing" in str(outcomes[4])
    assert read_stored_ratings(db) == {("a", "x"): 2, ("c", "x"): 3.5}
    assert db.add("ratings", [make_rating_record("a", "x", 4)]) == [1]
    assert read_stored_ratings(db)["a", "x"] == 4
    assert db.check().empty


def test_event_in_two_batches_is_stored_once(db):
    event = {"user_id": 1, "item_id": 2, "occurred_at": 1706713200}
    assert db.add("events", [event], [event], [{"user_id": 1, "item_id": 2}]) == [1, 0, 1]
    assert db.add("events", b"user,item,time\n1,2,2024-01-31 15:00:00") == [0]


@pytest.fixture(scope="module", params=["ratings", "implicit"])
def loaded_db(request, templates, tmp_path_factory):
    """A database of random ratings or events, shared by tests that only read it."""
    path = shutil.copy(templates / "empty.duckdb", tmp_path_factory.mktemp("batching"))
    with recsql.connect(path) as db:
        if request.param == "implicit":
            db.load(pd.DataFrame(make_random_log(0)), implicit=True)
        else:
            db.load(make_ratings_frame(make_random_ratings(12, 14, 0.4)))
        yield db


@pytest.mark.parametrize("options", [{}, {"n": 99, "repeats": True}, {"exclude": [1, 2], "n": 2}])
def test_recommend_each_equals_recommend_for_each_user(loaded_db, options):
    users = [3, 1, 404, "text", 3, "01"]
    for user, actual in zip(users, loaded_db.recommend_each(users, **options), strict=True):
        pd.testing.assert_frame_equal(actual, loaded_db.recommend(user, **options))


def test_batcher_groups_queued_requests_and_drops_timed_out_ones():
    batches, resume = [], threading.Event()

    def process_batch(batch_key, requests):
        batches.append(requests)
        resume.wait(60)
        return [ValueError() if request == "bad" else request.upper() for request in requests]

    async def submit_requests():
        batcher = RequestBatcher(process_batch, ThreadPoolExecutor(), batch_timeout_seconds=None)
        first_task = asyncio.create_task(batcher.submit_request("kind", "first", 60))
        while not batches:
            await asyncio.sleep(0.01)
        queued_tasks = [
            asyncio.create_task(batcher.submit_request("kind", text, 60))
            for text in ("a", "bad", "b")
        ]
        with pytest.raises(TimeoutError):
            await batcher.submit_request("kind", "late", 0.05)
        resume.set()
        return await asyncio.gather(first_task, *queued_tasks, return_exceptions=True)

    results = asyncio.run(submit_requests())
    assert (*results[:2], type(results[2]), *results[3:]) == ("FIRST", "A", ValueError, "B")
    assert batches == [["first"], ["a", "bad", "b"]]
