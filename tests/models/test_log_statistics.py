"""One user's events change neither the event log statistics nor the trends."""

import shutil
from datetime import datetime, timedelta
from pathlib import Path

import pandas as pd
import pytest
from helpers import to_tuples
from reference.events import Event, compute_trends

import recsql

ORDERS_PATH = Path(__file__).parents[2] / "examples" / "orders.csv"
ITEM_ID = "C2"


@pytest.fixture(scope="module")
def orders_template(templates, tmp_path_factory):
    """A file with the example order log."""
    path = tmp_path_factory.mktemp("orders") / "template.duckdb"
    with recsql.connect(shutil.copy(templates / "empty.duckdb", path)) as db:
        db.load(ORDERS_PATH, implicit=True)
    return path


@pytest.fixture
def orders_db(orders_template):
    with recsql.connect(shutil.copy(orders_template, "open.duckdb")) as db:
        yield db


def add_events(db, event_count, start, event=None, user="1170"):
    times = [start + timedelta(seconds=n) for n in range(event_count)]
    db.load(pd.DataFrame([Event(user, ITEM_ID, event, 1, time) for time in times]), implicit=True)


def get_statistics(db):
    return to_tuples(db.sql("FROM _recsql.event_log_statistics"))[0]


def get_trend_shares(db):
    return dict(to_tuples(db.top(99, trending=True)[["item_id", "score"]]))


def get_top_three_lists(db):
    return db.recommend(all=True, n=3).groupby("user_id").item_id.apply(tuple)


def test_one_purchase_in_a_log_of_clicks_changes_few_lists(db):
    db.load(pd.read_csv(ORDERS_PATH).assign(event="click"), implicit=True)
    statistics, lists = get_statistics(db), get_top_three_lists(db)
    db.record("1170", ITEM_ID, "purchase")
    db.refresh()
    assert get_statistics(db) == pytest.approx(statistics, abs=1e-6)
    assert (get_top_three_lists(db) != lists).mean() < 0.05


@pytest.mark.parametrize("event_count", [3, 3000])
def test_one_users_outlier_events_change_no_statistic_or_trend(orders_db, event_count):
    statistics, shares = get_statistics(orders_db), get_trend_shares(orders_db)
    add_events(orders_db, event_count, datetime(2026, 1, 1))
    add_events(orders_db, event_count, datetime(2001, 1, 1), "view")
    assert get_statistics(orders_db) == pytest.approx(statistics, abs=1e-6)
    assert get_trend_shares(orders_db) == pytest.approx(shares, abs=0.04)


def test_one_users_timed_events_create_no_trend_in_an_untimed_log(db):
    db.load(ORDERS_PATH, implicit=True, time="none")
    shares = get_trend_shares(db)
    add_events(db, 300, datetime(2026, 1, 1))
    assert get_trend_shares(db) == pytest.approx(shares, abs=0.01)


def test_statistics_change_once_k_users_agree(db):
    start = datetime(2024, 1, 1)
    log = [Event(str(user), "x", "view", 1, start) for user in range(37)]  # k = 3
    for user in range(3):
        time = start + timedelta(100)
        log += [Event(str(user), ITEM_ID, "purchase", 1, time, f"o{n}") for n in range(40)]
        db.load(pd.DataFrame(log), implicit=True, replace=True)
        newest_time, _, top_weight, has_purchases, _ = get_statistics(db)
        expected = (19823, 5, True) if user == 2 else (19723, 1, False)
        assert (newest_time, top_weight, has_purchases) == expected
        shares = {item: share for item, (_, share) in compute_trends(log).items()}
        assert get_trend_shares(db) == pytest.approx(shares)
