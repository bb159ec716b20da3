"""Test data, and the helper functions that several test modules use."""

import json
import random
from datetime import datetime, timedelta
from pathlib import Path

import duckdb
import pandas as pd
import pytest
from hypothesis import strategies as st
from reference.events import Event

FILMS = {
    ("U1", "Harry Potter"): 5,
    ("U1", "Batman"): 3,
    ("U1", "Spiderman"): 4,
    ("U2", "Batman"): 2,
    ("U2", "Spiderman"): 4,
    ("U3", "Harry Potter"): 4,
    ("U3", "Batman"): 2,
}

ID_SETS = (
    ["1", "2", "3", "9", "10", "11"],
    ["a", "b", "007", "7", "1e5", "it's"],
    ["007", "7", "8", "9", "10", "0100"],
)
SCALES = ([1, 2, 3, 4, 5], [0.1, 0.2, 0.3], [-9.75, -0.5, 0, 0.25, 10], [0, 1], [0.5, 3.5, 4])


@st.composite
def rating_tables(draw):
    """Draw a small table of ratings, sparse to dense, on any of ID_SETS and SCALES."""
    users, items = draw(st.sampled_from(ID_SETS)), draw(st.sampled_from(ID_SETS))
    scale, density = draw(st.sampled_from(SCALES)), draw(st.sampled_from([0.7, 0.45, 0.2, 1]))
    rng = random.Random(draw(st.integers(0, 10**6)))
    table = {(u, i): rng.choice(scale) for u in users for i in items if rng.random() < density}
    return table or {(users[0], items[0]): scale[0]}


def make_random_ratings(users, items, density, seed=0):
    rng = random.Random(seed)
    pairs = ((str(user), str(item)) for user in range(users) for item in range(items))
    return {pair: rng.randint(1, 5) for pair in pairs if rng.random() < density}


def make_two_cluster_ratings(users, items, low=1, high=5):
    """Return ratings that are high if user and item have equal parity. No bias explains that."""
    rng = random.Random(0)
    return {
        (user, item): low
        + (high - low) * (0.7 * (int(user) % 2 == int(item) % 2) + 0.3 * rng.random())
        for user, item in make_random_ratings(users, items, density=0.6)
    }


def make_ratings_frame(ratings):
    rows = [(*pair, rating) for pair, rating in ratings.items()]
    return pd.DataFrame(rows, columns=["user_id", "item_id", "rating"])


def write_file(content, name="ratings.csv"):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return name


def run_external_sql(path, query):
    """Run SQL on a plain DuckDB connection, so that recsql does not refresh its models."""
    with duckdb.connect(path) as connection:
        return connection.execute(query).fetchall()


def to_tuples(data_frame):
    return list(data_frame.itertuples(index=False, name=None))


def read_stored_ratings(db):
    return {
        (u, i): r for u, i, r in to_tuples(db.sql("SELECT user_id, item_id, rating FROM ratings"))
    }


def run_json_command(cli, *arguments):
    return json.loads(cli(*arguments, "--format", "json").stdout)


def assert_predictions(predictions, reference, method):
    assert len(predictions)
    for user, item, prediction, *rest in to_tuples(
        predictions.drop(columns="title", errors="ignore")
    ):
        expected, *expected_rest = reference.predict(method, str(user), str(item))
        assert (prediction, rest) == (pytest.approx(expected, abs=1e-9), expected_rest), (
            user,
            item,
        )


def make_random_log(seed, users=12, items=14, events=150):
    """Return random views, cart additions, purchases and returns, a tenth of them untimed."""
    rng = random.Random(seed)
    return [
        Event(
            str(rng.randint(1, users)),
            str(rng.randint(1, items)),
            rng.choice(["view", "view", "cart", "purchase", "purchase", None, "refund"]),
            rng.choice([None, 1, 2, 40, -1]),
            datetime(2024, 1, 1) + timedelta(hours=rng.randrange(3000))
            if rng.random() < 0.9
            else None,
            str(rng.randint(1, 3)),
        )
        for _ in range(events)
    ]
