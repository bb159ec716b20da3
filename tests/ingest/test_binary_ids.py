"""Binary ids and ids with unstorable characters stay distinct in every source type."""

import json
import sqlite3
from contextlib import closing

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import read_stored_ratings, write_file

EXPECTED_IDS = {
    b"ann": "ann",
    "Łódź".encode(): "Łódź",
    b"a\tb": "a\tb",
    b"\xff\x01": "0xff01",
    b"\xfe\x01": "0xfe01",
    b"\x00\x07": "0x0007",
    b"a\x1f": "0x611f",
    b"a\x7f": "0x617f",
    b"a\xc2\x85": "0x61c285",
    b"\xed\xa0\x80": "0xeda080",
    b" \n": "0x200a",
    b"\xc2\xa0": "0xc2a0",
}


@pytest.mark.parametrize("source_type", ["sqlite", "parquet", "arrow", "pandas"])
@pytest.mark.usefixtures("skip_model_build")
def test_blob_ids_are_stored_as_text_or_hexadecimal(db, source_type):
    frame = pd.DataFrame({"user": [*EXPECTED_IDS], "item": "x", "rating": 1})
    with closing(sqlite3.connect("source.db")) as connection:
        frame.to_sql("ratings", connection, index=False)
    pq.write_table(table := pa.Table.from_pandas(frame), "source.parquet")
    sources = {"sqlite": "source.db", "parquet": "source.parquet", "arrow": table, "pandas": frame}
    db.load(sources[source_type])
    assert {user for user, _ in read_stored_ratings(db)} == {*EXPECTED_IDS.values()}


def test_ids_with_unstorable_characters_stay_distinct(db):
    users = ["a\x1d", "a\x1e", "a\x1f", "a\ud800", "a\udfff", "a\ufffd"]
    db.load(write_file(json.dumps([{"user": user, "item": "x", "rating": 1} for user in users])))
    assert len(read_stored_ratings(db)) == len(users)
