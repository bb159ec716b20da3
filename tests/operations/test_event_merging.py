"""Event deduplication: which rows merge into one event, across files, loads and live writes."""

import shutil
from datetime import UTC, datetime, timedelta

import pytest
from helpers import write_file

import recsql

HEADER = "user,item,event,quantity,time,order\n"


@pytest.fixture
def db(events_template):
    with recsql.connect(shutil.copy(events_template, "events.duckdb")) as db:
        yield db


def load_log(db, lines, **options):
    return db.load((HEADER + lines.replace(" ", "\n")).encode(), implicit=True, **options)


def read_events(db):
    columns = ["user_id", "item_id", "event", "quantity::INT", "occurred_at::DATE", "order_id"]
    line = "concat(" + ", ',', ".join(columns) + ")"
    return " ".join(db.sql(f"SELECT {line} AS line FROM events ORDER BY line").line)


@pytest.mark.parametrize(
    ("loads", "expected"),
    [
        # The later write gives an order line's quantity and time, and 0 removes the line.
        (["a,x,,3,2024-01-01,1 a,y,,1,2024-01-01,1", "a,x,,2,2024-01-02,1 a,y,,0,2024-01-01,1"],
         "a,x,,2,2024-01-02,1"),
        (["a,x,,,2024-01-01,1 a,x,,2,2024-01-01,1"] * 2, "a,x,,3,2024-01-01,1"),
        # Lines of different orders stay separate, even with equal times.
        (["a,x,,1,2024-01-01,1", "a,x,,1,2024-01-01,2"], "a,x,,1,2024-01-01,1 a,x,,1,2024-01-01,2"),
        (["a,x,,,2024-01-01,", "a,x,purchase,,2024-01-01,"], "a,x,purchase,,2024-01-01,"),
        (["a,x,view,,2024-01-01, a,x,click,,2024-01-01T00:00:00.5, a,x,cart,,2024-01-01,"],
         "a,x,cart,,2024-01-01, a,x,click,,2024-01-01,"),
        # A return updates neither its purchase nor an earlier return.
        (["a,x,,3,2024-01-01,1", "a,x,,-1,2024-01-01,1", "a,x,refund,1,2024-01-02,1"],
         "a,x,,-1,2024-01-01,1 a,x,,3,2024-01-01,1 a,x,refund,1,2024-01-02,1"),
        (["a,x,,-1,2024-01-01,R", "a,x,refund,1,2024-01-01,R"], "a,x,refund,1,2024-01-01,R"),
        # The row with more non-null fields is kept, in either load order.
        (["a,x,,2,2024-01-01,1", "a,x,,,2024-01-01,", "a,x,,,,1", "a,x,,,,"],
         "a,x,,2,2024-01-01,1"),
        (["a,x,,,,", "a,x,,2,2024-01-01,", "a,x,,,2024-01-01,1"], "a,x,,2,2024-01-01,1"),
        (["a,x,view,,,1 a,x,view,,,2", "a,x,view,,2024-01-01,1"],
         "a,x,view,,,2 a,x,view,,2024-01-01,1"),
        (["a,x,,2,, a,x,,3,,", "a,x,,2,,1 a,x,,3,,2"], "a,x,,2,,1 a,x,,3,,2"),
        # A placeholder is not an order id, and a logged time with microseconds is not treated
        # as one that recsql assigned.
        (["a,x,,,2024-01-01,- a,x,,,2024-02-01,0", "a,x,,,2024-03-01,-"],
         "a,x,,,2024-01-01, a,x,,,2024-02-01, a,x,,,2024-03-01,"),
        (["a,x,,,2024-01-01T10:00:00.345678,", "a,x,,,2024-01-02,1"],
         "a,x,,,2024-01-01, a,x,,,2024-01-02,1"),
        (["a,x,,2,2024-01-01,1 a,x,,-2,2024-01-02,R", "a,x,,0,2024-01-02,R"],
         "a,x,,2,2024-01-01,1"),
        # An untimed total quantity is not replaced by a single timed event.
        (["a,x,play,500,,", "a,x,play,1,2024-01-01,"], "a,x,play,1,2024-01-01, a,x,play,500,,"),
    ],
)  # fmt: skip
def test_rows_with_the_same_event_identity_are_merged(db, loads, expected):
    for lines in loads:
        load_log(db, lines)
    assert read_events(db) == expected
    assert db.check().empty


def test_load_counts_the_outcome_of_each_row(db):
    load_log(db, "a,x,,3,2024-01-01,1 a,y,,1,2024-01-01,1 b,x,,1,2024-01-01,2")
    result = load_log(
        db, "a,x,,2,2024-01-01,1 a,y,,0,2024-01-01,1 b,x,,1,2024-01-01,2 b,y,,0,,3 c,x,,,, c,x,,,,"
    )
    assert (result.added, result.updated, result.skipped_known) == (1, 2, 1)
    assert (result.skipped_no_interest, result.skipped_ambiguous) == (1, 1)
    assert "`time='now'`" in str(result)
    assert load_log(db, "c,x,,,, c,x,,,,", time="now").added == 2


def test_log_with_only_zero_quantities_is_an_error(db):
    with pytest.raises(recsql.RecsqlError, match="nothing was loaded"):
        load_log(db, "a,x,,0,2024-01-01,1")


@pytest.mark.parametrize(
    "wrong_options",
    [{"order": "none"}, {"order": "line"}, {"order": "shop"}, {"quantity": "none"},
     {"quantity": "price"}, {"time": "none"}],
    ids=str,
)  # fmt: skip
def test_reload_with_a_corrected_column_equals_a_clean_load(db, wrong_options):
    log = write_file(
        "user,item,qty,time,order,line,shop,price\n"
        "a,x,2,2024-01-01,o1,l1,s,9\na,y,1,2024-01-01,o1,l2,s,7\na,x,3,2024-01-02,o2,l3,s,9"
    )
    db.load(log, implicit=True, **wrong_options)
    db.load(log, implicit=True)
    assert read_events(db) == "a,x,,2,2024-01-01,o1 a,x,,3,2024-01-02,o2 a,y,,1,2024-01-01,o1"


@pytest.mark.parametrize("order", ["1", None])
def test_recorded_purchase_merges_with_its_order_line_in_the_next_load(db, order):
    today = datetime.now(UTC).date()
    old_line = f"a,x,,1,{today - timedelta(9)},9"
    db.record("a", "x", order=order)
    assert load_log(db, old_line).added == 1
    assert load_log(db, f"{old_line} a,x,,2,{today},1").added == 0
    assert read_events(db) == f"{old_line} a,x,,2,{today},1"

    assert db.record("a", "x") == 1
    load_log(db, f"a,x,,2,{today},1")
    assert db.status().events[0] == 3


def test_parent_order_column_does_not_trigger_an_order_correction(db):
    for line in ("o1,,a,x", "o2,o1,a,x"):
        db.load(f"order_id,parent_order_id,user,item\n{line}".encode(), implicit=True)
    assert read_events(db) == "a,x,,,,o1 a,x,,,,o2"


def test_recorded_events_match_loaded_rows_one_to_one(db):
    today = datetime.now(UTC).date()
    for item, quantity, order in [("x", 1, None), ("x", 1, None), ("y", 1, None), ("z", -1, 1)]:
        db.record("a", item, quantity=quantity, order=order)
    db.sql("UPDATE events SET occurred_at = occurred_at + to_seconds(rowid)")
    lines = f"a,x,,1,{today},1 a,y,,1,{today}, a,z,,-1,{today},1"
    assert load_log(db, lines).added == 0
    assert read_events(db) == f"a,x,,1,{today}, {lines}"


def test_record_corrects_and_removes_an_order_line(db):
    load_log(db, "a,x,,3,2024-01-01,1 a,y,,1,2024-01-01,1")
    assert [db.record("a", "x", quantity=2, order=1) for _ in range(2)] == [1, 0]
    assert [db.record("a", "y", quantity=0, order=1) for _ in range(2)] == [1, 0]
    assert read_events(db) == "a,x,,2,2024-01-01,1"
    assert db.check().empty


def test_add_deduplicates_timed_events_but_not_untimed_events(db):
    timed = {"user_id": "a", "item_id": "x", "occurred_at": "2024-01-01", "order_id": 1}
    untimed = {"user_id": "b", "item_id": "x"}
    assert db.add("events", [timed, timed | {"quantity": 1}], [timed, untimed, untimed]) == [1, 2]
    assert read_events(db).startswith("a,x,,,2024-01-01,1 b,")


def test_event_update_preserves_user_defined_columns(db):
    load_log(db, "a,x,,3,2024-01-01,1")
    db.sql("ALTER TABLE events ADD COLUMN channel VARCHAR")
    db.sql("UPDATE events SET channel = 'web'")
    load_log(db, "a,x,,2,2024-01-01,1")
    assert db.sql("SELECT quantity, channel FROM events").to_numpy().tolist() == [[2, "web"]]
