"""After any sequence of writes, the incrementally maintained tables equal a full rebuild."""

import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest.mock import Mock

import duckdb
import pandas as pd
import pytest
from helpers import (
    FILMS,
    make_random_ratings,
    make_ratings_frame,
    read_stored_ratings,
    run_json_command,
    to_tuples,
    write_file,
)
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule

import recsql
from recsql.definitions import sql_loader
from recsql.lifecycle import incremental, rebuild
from recsql.models import deviations
from recsql.tracking import change_detection

USERS = st.sampled_from(["1", "2", "3", "4", "007"])
ITEMS = st.sampled_from(["1", "2", "3", "9", "10", "x"])
RATINGS = st.sampled_from([0.1, 0.2, 0.3, -2.5, 0, 1, 2, 3, 5])
BATCHES = st.dictionaries(st.tuples(USERS, ITEMS), RATINGS, min_size=1, max_size=12)
RELATIONS = ("deviations", "user_bias", "item_bias", "global_mean", "predictions")


@pytest.fixture(scope="module")
def random_template(templates, tmp_path_factory):
    """A file with random ratings by 9 users of 9 items."""
    path = tmp_path_factory.mktemp("incremental") / "template.duckdb"
    with recsql.connect(shutil.copy(templates / "empty.duckdb", path)) as db:
        db.load(make_ratings_frame(make_random_ratings(users=9, items=9, density=0.6)))
    return path


@pytest.fixture
def random_db(random_template):
    with recsql.connect(shutil.copy(random_template, "open.duckdb")) as db:
        yield db


@pytest.fixture
def popularity_db(db):
    """An empty file whose ranking fits no item weights, for tests that do not read them."""
    db.config("ranking", "popularity")
    return db


def read_relations(db):
    return [db.sql(f"FROM {relation} ORDER BY ALL") for relation in RELATIONS]


def assert_equals_a_rebuild(db):
    assert db.check().empty
    maintained_relations = read_relations(db)
    db.refresh(full=True)
    for maintained, rebuilt in zip(maintained_relations, read_relations(db), strict=True):
        pd.testing.assert_frame_equal(maintained, rebuilt, atol=1e-9, rtol=0)


class WriteSequenceMachine(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.temp_directory = tempfile.TemporaryDirectory()
        self.path = Path(self.temp_directory.name, "changes.duckdb")
        self.db = recsql.connect(self.path)
        self.expected = {}

    @initialize(seed=st.integers(0, 99))
    def load_initial_ratings(self, seed):
        self.replace_ratings(make_random_ratings(users=4, items=4, density=0.8, seed=seed))

    @rule(user=USERS, item=ITEMS, rating=RATINGS)
    def rate_item(self, user, item, rating):
        self.db.rate(user, item, rating)
        self.expected[user, item] = rating

    @rule(user=USERS, item=ITEMS)
    def unrate_item(self, user, item):
        self.db.unrate(user, item)
        self.expected.pop((user, item), None)

    @rule(user=USERS)
    def forget_user(self, user):
        self.db.forget(user)
        self.expected = {pair: r for pair, r in self.expected.items() if pair[0] != user}

    @rule(batch=BATCHES)
    def load_batch(self, batch):
        self.db.load(make_ratings_frame(batch), time="now")
        self.expected |= batch

    @rule(batch=BATCHES)
    def replace_ratings(self, batch):
        self.db.load(make_ratings_frame(batch), replace=True, time="now")
        self.expected = dict(batch)

    @rule(item=ITEMS, rating=RATINGS, user=USERS)
    def edit_from_another_client(self, item, rating, user):
        with duckdb.connect(self.path) as client:
            client.execute("UPDATE ratings SET rating = ? WHERE item_id = ?", [rating, item])
        self.expected |= {pair: rating for pair in self.expected if pair[1] == item}
        self.rate_item(user, "1", rating)
        self.db.refresh()

    @rule()
    def check_models(self):
        assert self.db.check().empty

    def teardown(self):
        with self.temp_directory, self.db:
            assert read_stored_ratings(self.db) == self.expected
            assert self.db.status().pending_edits[0] == 0
            assert self.db.sql(
                sql_loader.read_sql("lifecycle/incremental:matches_checksum")
            ).matches_checksum[0]
            assert_equals_a_rebuild(self.db)


TestWriteSequences = WriteSequenceMachine.TestCase
TestWriteSequences.settings = settings(max_examples=10, stateful_step_count=12)


def test_small_writes_do_not_rebuild(random_db, monkeypatch):
    with monkeypatch.context() as patch:
        patch.delattr(rebuild, "rebuild_models")
        random_db.rate(1, 77, 40)  # raises the user's mean above all their other ratings
        random_db.unrate(2, 3)
        random_db.forget(4)
        random_db.load(make_ratings_frame({("5", "5"): 1, ("50", "5"): 2}))
        random_db.sql("UPDATE ratings SET rating = 6 - rating WHERE item_id = '2'")
    assert_equals_a_rebuild(random_db)


@pytest.mark.parametrize(
    "patched_constant",
    [
        (deviations, "_COST_PER_CHANGED_PAIR", 1e9),
        (incremental, "_COST_PER_EDITED_ID", 1e9),
        (incremental, "_MAX_INCREMENTAL_EDITS", 1),
    ],
)
def test_incremental_update_over_the_cost_limit_falls_back_to_a_rebuild(
    random_db, monkeypatch, patched_constant
):
    monkeypatch.setattr(*patched_constant)
    monkeypatch.setattr(
        rebuild, "rebuild_models", rebuild_spy := Mock(wraps=rebuild.rebuild_models)
    )
    random_db.sql(
        "DELETE FROM ratings WHERE rating = 1; UPDATE ratings SET rating = 4 WHERE rating = 5"
    )
    rebuild_spy.assert_called_once()
    assert_equals_a_rebuild(random_db)


def test_edits_are_detected_across_user_slices(db, monkeypatch):
    db.load(make_ratings_frame(ratings := make_random_ratings(users=12, items=9, density=0.6)))
    monkeypatch.setattr(change_detection, "_SLICE_VERSIONS", 25)
    monkeypatch.delattr(rebuild, "rebuild_models")
    new_ratings = {pair: 5 for pair, r in ratings.items() if r == 1} | {
        ("98", "1"): 1,
        ("98", "2"): 5,
    }
    db.load(make_ratings_frame(new_ratings))
    db.sql("UPDATE ratings SET rating = 6 - rating WHERE user_id = '98'")  # swaps two ratings
    db.sql("DELETE FROM ratings WHERE rating = 3")
    expected = ratings | new_ratings | {("98", "1"): 5, ("98", "2"): 1}
    applied_ratings = {
        (str(x), str(i)): r for x, i, r in to_tuples(db.sql("FROM _recsql.interactions"))
    }
    assert applied_ratings == {pair: r for pair, r in expected.items() if r != 3}


def test_removed_outlier_rating_leaves_no_rounding_error(popularity_db):
    popularity_db.load(write_file("a,x,0.1\na,y,0.3\nb,x,0.2"))
    popularity_db.rate("b", "y", 1e14)
    popularity_db.unrate("b", "y")
    assert popularity_db.sql("FROM deviations WHERE item_id = 'y'").dev[0] == pytest.approx(
        0.2, abs=1e-12
    )


def test_id_type_reverts_to_integer_when_the_text_id_is_removed(db):
    db.load(make_ratings_frame({("1", "1"): 1, ("ann", "1"): 2}))
    db.forget("ann")
    assert to_tuples(db.sql("SELECT user_id FROM user_bias")) == [(1,)]


@pytest.mark.parametrize(
    ("writes", "expected"),
    [
        ([(1, 200), (2, 100)], 1),
        ([(1, 100), (2, 200)], 2),
        ([(1, 100), (2, 100)], 2),
        ([(1, 200), (2, None)], 1),
        ([(1, None), (2, None)], 2),
        ([(1, None), (2, 100)], 2),
        ([(1, 300), (2, None), (3, 200), (4, 100)], 1),
    ],
)
def test_rating_with_the_later_time_is_stored(popularity_db, writes, expected):
    files = [
        write_file(f"a,x,{rating}" + (f",{time}" if time else ""), f"{n}.csv")
        for n, (rating, time) in enumerate(writes)
    ]
    for file in files:
        popularity_db.load(file)
    assert read_stored_ratings(popularity_db) == {("a", "x"): expected}
    popularity_db.load(*files, replace=True)
    assert read_stored_ratings(popularity_db) == {("a", "x"): expected}


def test_reload_is_idempotent_and_does_not_overwrite_rate(popularity_db):
    file = write_file("a,x,1,100\na,y,2,100\na,y,3,50")
    popularity_db.load(file)
    popularity_db.rate("a", "x", 4)
    second_load = popularity_db.load(file)
    assert (second_load.added, second_load.updated) == (0, 0)
    assert read_stored_ratings(popularity_db) == {("a", "x"): 4, ("a", "y"): 2}


def test_untimed_row_overwrites_a_timed_rating_only_with_time_now(cli):
    cli("load", file := write_file("a,x,1\na,y,2"))
    cli("rate", "a", "x", 4)
    assert "Skipped 1 row with no time" in cli("load", file).stderr
    assert [row["rating"] for row in run_json_command(cli, "sql", "FROM ratings")] == [4, 2]
    cli("sql", "UPDATE ratings SET rated_at = rated_at + INTERVAL 5 HOUR")
    cli("load", file, "--time", "now")
    assert [
        row["rating"] for row in run_json_command(cli, "sql", "FROM ratings WHERE rated_at NOTNULL")
    ] == [
        1,
        2,
    ]


def test_stored_future_time_does_not_block_updates(popularity_db):
    popularity_db.sql(
        "INSERT INTO ratings VALUES ('a', 'x', 1, '2611-05-01'), ('a', 'y', 1, '2611-05-01')"
    )
    popularity_db.rate("a", "x", 2)
    popularity_db.load(write_file("a,y,3,2024-01-31"))
    assert to_tuples(
        popularity_db.sql("SELECT rating FROM ratings WHERE year(rated_at) < 2611")
    ) == [
        (2,),
        (3,),
    ]


def test_rating_far_outside_an_established_scale_is_rejected(cli):
    make_ratings_frame(make_random_ratings(users=20, items=10, density=0.8)).to_csv(
        "many.csv", index=False
    )
    cli("load", "many.csv")
    assert "`recsql config scale 1 55`" in cli("rate", 1, 1, 55, exit_code=1).stderr
    assert "`recsql config scale -4 5`" in cli("rate", 1, 1, -4, exit_code=1).stderr
    assert "widens the scale" in cli("rate", 1, 1, 9).stderr
    cli("config", "scale", 1, 55)
    cli("rate", 1, 1, 55)


def test_negative_rating_is_parsed_as_an_argument_and_widens_the_scale(cli, films):
    cli("rate", "ann", "joke7", "-3.5")
    assert run_json_command(cli, "status")[0]["scale_low"] == -3.5
    cli("unrate", "ann", "joke7")
    assert run_json_command(cli, "status")[0]["scale_low"] == 1
    cli("config", "scale", 1, 5)
    assert "outside the scale" in cli("rate", "ann", "joke7", "-3.5", exit_code=1).stderr
    assert "'nan' is not a finite" in cli("rate", "ann", "joke7", "nan", exit_code=1).stderr


def test_threads_can_share_one_connection_object(db):
    db.load(make_ratings_frame(FILMS))

    def rate_and_predict(n):
        db.rate(f"thread{n}", "Batman", n % 5)
        return db.predict(f"thread{n}", "Spiderman").user_id[0]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(rate_and_predict, range(12))) == [f"thread{n}" for n in range(12)]
    assert len(read_stored_ratings(db)) == len(FILMS) + 12
    assert_equals_a_rebuild(db)
