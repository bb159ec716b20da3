"""`catch_up` refits the item weights concurrently with reads, writes and `forget`."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from helpers import make_random_ratings, make_ratings_frame, to_tuples
from server_support import ENDLESS_QUERY, make_rating_record

import recsql
from recsql.models import weight_fitting


@contextmanager
def run_background_refit(db, monkeypatch, before_fit):
    """Add ratings and yield the future of a refit that calls `before_fit` before its first fit."""
    fit_tables, fit_started = weight_fitting.fit_tables, threading.Event()

    def fit_after_callback(connection, *arguments):
        if not fit_started.is_set():
            fit_started.set()
            before_fit(connection)
        fit_tables(connection, *arguments)

    db.add(
        "ratings",
        [
            make_rating_record(*pair, value)
            for pair, value in make_random_ratings(20, 9, 0.5).items()
        ],
    )
    monkeypatch.setattr(weight_fitting, "fit_tables", fit_after_callback)
    with ThreadPoolExecutor() as executor:
        refit = executor.submit(db.catch_up)
        assert fit_started.wait(60)
        yield refit


@pytest.mark.parametrize(("user", "expected_change_count"), [(99, 1), ("makes all ids text", 0)])
def test_reads_and_writes_proceed_during_a_refit(db, monkeypatch, user, expected_change_count):
    db.load(make_ratings_frame({("0", "0"): 1, ("0", "1"): 5}))
    resume = threading.Event()
    with run_background_refit(db, monkeypatch, lambda _: resume.wait(60)) as refit:
        db.rate(user, 1, 5)
        assert len(db.recommend(user))
        assert not refit.done()
        resume.set()
        refit.result()
    assert db.status().changes_since_fit[0] == expected_change_count
    assert db.recommend(user).source[0] == "item-ridge"
    assert db.check().empty


def test_forget_cancels_a_running_refit(db, monkeypatch):
    db.load(make_ratings_frame({("0", "0"): 1, ("0", "1"): 5}))
    with run_background_refit(
        db, monkeypatch, lambda connection: connection.fetch_scalar(ENDLESS_QUERY)
    ) as refit:
        assert db.forget(3)
        with pytest.raises(recsql.OutOfTimeError):
            refit.result()
    db.catch_up()
    assert to_tuples(db.status()[["changes_since_fit", "pending_edits"]]) == [(0, 0)]
