"""Ids above 2^53 keep every digit, in every column type and source type."""

from decimal import Decimal
from pathlib import Path

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import read_stored_ratings

WIDE_IDS = [0, 2**100, 2**100 + 1]
EXPECTED = {(str(user_id), "x"): 3 for user_id in WIDE_IDS}
OTHER_COLUMNS = {"item_id": ["x"] * 3, "rating": [3] * 3}


@pytest.mark.parametrize("id_type", ["HUGEINT", "UHUGEINT", "BIGNUM", "DECIMAL(38, 0)"])
@pytest.mark.usefixtures("skip_model_build")
def test_duckdb_relations_and_files_keep_wide_ids(db, id_type):
    query = f"""SELECT unnest({[*map(str, WIDE_IDS)]})::{id_type} AS user_id, 'x' AS item_id,
        3::HUGEINT AS rating"""
    with duckdb.connect("shop.duckdb") as connection:
        connection.execute(f"CREATE TABLE ratings AS {query}")
        db.load(connection.sql(query))
    assert read_stored_ratings(db) == EXPECTED
    db.load("shop.duckdb", replace=True)
    assert read_stored_ratings(db) == EXPECTED


@pytest.mark.parametrize("id_type", ["Int128", "UInt128"])
def test_polars_frames_keep_wide_ids(db, id_type):
    db.load(
        pl.DataFrame({"user_id": pl.Series(WIDE_IDS, dtype=getattr(pl, id_type))} | OTHER_COLUMNS)
    )
    assert read_stored_ratings(db) == EXPECTED


@pytest.mark.parametrize("scale", [0, 38])
@pytest.mark.usefixtures("skip_model_build")
def test_arrow_decimal256_keeps_wide_ids(db, scale):
    ids = pa.array(map(Decimal, WIDE_IDS), pa.decimal256(76, scale))
    table = pa.table({"user_id": ids} | OTHER_COLUMNS)
    for source in (table, table.to_batches()[0], table.to_reader()):
        db.load(source, replace=True)
        assert read_stored_ratings(db) == EXPECTED


def test_directory_with_integer_and_double_ids_keeps_every_digit(db):
    parts = {
        "part=1/item=x": {"user_id": [2**53, 2**53 + 1, 7], "rating": [1, 2, 1]},
        "part=2/item=x": {"rating": [2.5, 2.5], "User_Id": [7.0, 8.0]},
        "part=10/item=x": {"user_id": [8, 9], "rating": [3, 3]},
        "part=11/item=y": {"user_id": pa.array([9], pa.float32()), "rating": pa.array([0.1], "f4")},
    }
    for directory, columns in parts.items():
        Path("data[1]", directory).mkdir(parents=True)
        pq.write_table(pa.table(columns), Path("data[1]", directory, "0.parquet"))
    db.load("data[1]")
    assert read_stored_ratings(db) == {
        (str(2**53), "x"): 1,
        (str(2**53 + 1), "x"): 2,
        ("7", "x"): 2.5,
        ("8", "x"): 3,
        ("9", "x"): 3,
        ("9", "y"): 0.1,
    }
