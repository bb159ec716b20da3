"""Ids of pandas and NumPy types, and the index of a data frame of pairs."""

import shutil
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from helpers import make_random_ratings, make_ratings_frame

import recsql

RATINGS = make_random_ratings(users=6, items=10, density=0.7)


@pytest.fixture(scope="module")
def db(templates, tmp_path_factory):
    """A database of RATINGS, shared by this module's tests, which must not change its rows."""
    path = shutil.copy(templates / "empty.duckdb", tmp_path_factory.mktemp("data_frame_ids"))
    with recsql.connect(path) as db:
        db.load(make_ratings_frame(RATINGS))
        yield db


@pytest.mark.parametrize(
    "reindex_pairs",
    [
        lambda pairs: pairs.sample(frac=1, random_state=0),
        lambda pairs: pairs.set_axis(["same"] * len(pairs)),
        lambda pairs: pairs.set_index(["user_id", "item_id"], drop=False),
        lambda pairs: pairs.reindex([3, 999, 1]),  # label 999 adds a row of NaN
    ],
)
def test_predictions_align_with_the_index_of_the_pairs_frame(db, reindex_pairs):
    pairs = reindex_pairs(make_ratings_frame(RATINGS).head(12))
    pairs["predicted"] = db.predict(pairs=pairs).prediction
    rows = pairs.dropna(subset="user_id")
    expected = [db.predict(row.user_id, row.item_id).prediction[0] for row in rows.itertuples()]
    assert list(rows.predicted) == pytest.approx(expected)


@pytest.mark.parametrize("user", [np.float32(3), np.float64(3), np.int8(3), Decimal("3.00")])
def test_integral_id_of_any_numeric_type_is_the_same_user(db, user):
    expected = db.predict(3, 4)
    assert db.predict(user, 4).equals(expected)
    for dtype in (None, object):
        pairs = pd.DataFrame({"user": [user], "item": [4]}, dtype=dtype)
        assert db.predict(pairs=pairs).support[0] == expected.support[0] > 0


@pytest.mark.parametrize("missing_value", [pd.NA, pd.NaT, np.float32("nan"), Decimal("nan"), None])
def test_missing_value_is_rejected_as_a_user_id(db, missing_value):
    with pytest.raises(recsql.RecsqlError, match="missing"):
        db.rate(missing_value, 4, 3)


@pytest.mark.parametrize("sql_type", ["DOUBLE", "FLOAT", "DECIMAL(38, 10)", "DECIMAL(9, 0)"])
def test_sql_macros_accept_integral_ids_of_any_numeric_type(db, sql_type):
    query = f"SELECT 3::{sql_type} AS user_id, 4::{sql_type} AS item_id"
    db.sql(f"CREATE OR REPLACE TEMP TABLE pairs AS {query}")
    expected = db.predict(3, 4).prediction[0]
    for macro_call in (f"predict(3::{sql_type}, 4::{sql_type})", "predict_pairs('pairs')"):
        assert db.sql(f"FROM {macro_call}").prediction[0] == pytest.approx(expected)
    assert list(db.sql(f"FROM recommend(3::{sql_type})").score) == pytest.approx(
        list(db.recommend(3).score)
    )
    assert db.sql("FROM predict(3.5, 4)").method[0] == "baseline"
