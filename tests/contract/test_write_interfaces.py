"""Every write interface stores the same values for a row, or rejects it."""

import json
from contextlib import suppress
from datetime import datetime

import pandas as pd
import pytest

import recsql
from recsql.ingest.ids import normalize_id

NOON = datetime(2024, 1, 31, 12)
VALID_ROWS = {
    "ratings": {"user_id": "a", "item_id": "x", "rating": "3", "rated_at": "2024-01-31 12:00"},
    "events": {"user_id": "a", "item_id": "x", "quantity": "3", "occurred_at": "2024-01-31 12:00"},
}
# (table, overrides of its valid row, the expected stored row or None if it is rejected)
CASES = [
    ("ratings", {"rated_at": "202401311200"}, ("a", "x", 3, NOON)),
    ("ratings", {"rated_at": "31/01/2024 13:00 CET"}, ("a", "x", 3, NOON)),
    ("ratings", {"rated_at": "01/02/2024"}, None),
    ("ratings", {"rating": "0_3"}, None),
    ("ratings", {"rating": "NA"}, None),
    ("ratings", {"rating": "1,234"}, None),
    ("ratings", {"rating": "3,5", "user_id": "\u00a0196.0 "}, ("196", "x", 3.5, NOON)),
    ("ratings", {"item_id": "#N/A"}, None),
    ("ratings", {"user_id": "1.23457E+11"}, None),
    ("events", {"occurred_at": "202401311200"}, ("a", "x", 3, NOON)),
    ("events", {"occurred_at": "20240131T130000+0100"}, ("a", "x", 3, NOON)),
    ("events", {"occurred_at": "2024-01-31T12:00Z", "quantity": "NA"}, ("a", "x", None, NOON)),
    ("events", {"occurred_at": "2024"}, None),
    ("events", {"user_id": "NULL"}, None),
    ("events", {"quantity": "0"}, None),
    ("events", {"quantity": "1_0"}, None),
]


def list_writers(db, table, row):
    csv = pd.DataFrame([row]).to_csv(index=False).encode()
    user, item, number, time = row.values()
    sources = {"CSV": csv, "JSON": json.dumps([row]).encode(), "frame": pd.DataFrame([row])}
    writers = {
        name: lambda source=source: db.load(source, implicit=table == "events")
        for name, source in sources.items()
    }
    writers |= {"objects": lambda: db.add(table, [row]), "CSV body": lambda: db.add(table, csv)}
    if table == "events":
        writers["record"] = lambda: db.record(user, item, quantity=number, time=time)
    elif time == VALID_ROWS[table]["rated_at"]:
        writers["rate"] = lambda: (
            db.rate(user, item, number),
            db.sql("UPDATE ratings SET rated_at = ?", [NOON]),
        )
    return writers


@pytest.mark.parametrize(("table", "overrides", "expected"), CASES, ids=str)
def test_every_interface_stores_the_same_row(db, table, overrides, expected):
    db.config("ranking", "popularity")  # fits no item weights
    row = VALID_ROWS[table] | overrides
    with recsql.connect("open.duckdb", answer=list) as tuple_db:
        for name, write_row in list_writers(db, table, row).items():
            with suppress(recsql.RecsqlError):
                write_row()
            stored = tuple_db.sql(f"SELECT {', '.join(row)} FROM {table} WHERE user_id <> 'other'")
            assert stored == ([expected] if expected else []), name
            if stored:
                # Another row keeps the id types as text, so the next write needs no rebuild.
                db.sql(
                    f"DELETE FROM {table}; "
                    f"INSERT INTO {table} ({', '.join(row)}) VALUES ('other', 'other', 3, NULL)"
                )


def test_skipped_row_does_not_reject_its_batch(db):
    batch = [{"user_id": "NULL", "item_id": "x"}, {"user_id": "a", "item_id": "x"}]
    stored_count, error = db.add("events", batch, batch[:1])
    assert stored_count == 1
    assert "user id is missing" in str(error)


def test_sql_and_python_trim_the_same_whitespace(films):
    whitespace = "".join(filter(str.isspace, map(chr, range(0x3100))))
    user = f"{whitespace}U3{whitespace}"
    assert normalize_id(user) == "U3"
    with recsql.connect(films) as db:
        assert list(db.sql("FROM recommend(?)", [user]).item_id) == ["Spiderman"]
        prediction = db.sql("FROM predict(?, ' Spiderman')", [user]).prediction[0]
    assert prediction == pytest.approx(10 / 3)


@pytest.mark.parametrize(("dtype", "limit"), [("float64", 2**53), ("float32", 2**24)])
def test_float_id_beyond_exact_integer_range_is_rejected(db, dtype, limit):
    frame = pd.DataFrame({"user": [limit - 1, limit + 1], "item": "x", "rating": 1})
    with pytest.raises(recsql.RecsqlError, match=r"row 2: .* has rounded"):
        db.load(frame.astype({"user": dtype}))
    with pytest.raises(recsql.RecsqlError, match="has rounded"):
        db.rate(2.0**53, "x", 1)
