"""Random sequences of event and item writes give the same tables as reference/writes.py."""

import shutil
import tempfile
from dataclasses import astuple, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pandas as pd
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)
from reference.writes import ReferenceStore, Row

import recsql


def get_utc_now():
    return datetime.now(UTC).replace(tzinfo=None)


# Order 3 is timed after every removal, which can happen with local times east of UTC.
ORDER_TIMES = {
    "1": datetime(2024, 1, 1),
    "2": datetime(2024, 1, 1, 9, 30, 15, 250_000),
    "3": get_utc_now().replace(microsecond=0) + timedelta(days=1),
}
USERS, ITEMS = st.sampled_from("ab"), st.sampled_from("xy")
ROWS = st.builds(
    lambda user, item, event, quantity, order: Row(
        user, item, event, quantity, ORDER_TIMES[order], order
    ),
    USERS,
    ITEMS,
    st.sampled_from([None, "purchase", "Buy", "view", "click", "refund"]),
    st.sampled_from([None, 1, 2, 3]),
    st.sampled_from([*ORDER_TIMES]),
)
LOGS = st.lists(ROWS, min_size=1, max_size=8)
OMITTED_COLUMNS = st.sampled_from([(), (), ("order_id",), ("quantity",)])
ITEM_RECORDS = st.fixed_dictionaries(
    {"item_id": ITEMS},
    optional={
        "title": st.sampled_from(["Mug", "Jug", None]),
        "stock": st.sampled_from([0, 4, None]),
        "brand": st.sampled_from(["Acme", "Black|Decker", None]),
    },
)


def omit_columns(rows, columns):
    return [replace(row, **dict.fromkeys(columns)) for row in rows]


def summarize_event(row):
    return row.user_id, row.item_id, row.family, row.quantity, row.second, row.order_id


class WriteSequenceMachine(RuleBasedStateMachine):
    def __init__(self, template):
        super().__init__()
        path = shutil.copy(template, Path(tempfile.mkdtemp(dir="."), "shop.duckdb"))
        self.db = recsql.connect(path, answer=recsql.Rows.kept)
        self.expected = ReferenceStore()
        self.expected.write_items([{"item_id": "z", "title": "Pot", "stock": 1, "brand": "Acme"}])
        self.exported_rows = []

    def load_rows(self, rows):
        self.db.load(pd.DataFrame(rows).to_csv(index=False).encode(), implicit=True)
        self.expected.write_events(rows)

    @rule(new_rows=LOGS, overlap=st.integers(0, 8), omitted_columns=OMITTED_COLUMNS)
    def load_overlapping_export(self, new_rows, overlap, omitted_columns):
        self.exported_rows = self.exported_rows[-overlap - 1 :] + new_rows
        self.load_rows(omit_columns(self.exported_rows, omitted_columns))

    @precondition(lambda self: self.exported_rows)
    @rule(omitted_columns=OMITTED_COLUMNS)
    def reload_with_other_columns(self, omitted_columns):
        self.load_rows(omit_columns(self.exported_rows, omitted_columns))

    @precondition(lambda self: len(self.exported_rows) > 1)
    @rule(index=st.integers(0, 16), quantity=st.sampled_from([0, 1, 5]))
    def reload_with_an_edited_line(self, index, quantity):
        index %= len(self.exported_rows)
        self.exported_rows[index] = replace(self.exported_rows[index], quantity=quantity)
        self.load_rows(self.exported_rows)

    @rule(rows=LOGS, omitted_columns=OMITTED_COLUMNS)
    def send_live_events(self, rows, omitted_columns):
        rows = [*dict.fromkeys(omit_columns(rows, omitted_columns))]
        [stored_count] = self.db.add("events", [vars(row) for row in rows * 2])
        assert stored_count <= len(rows)
        self.expected.write_events(rows)

    @rule(row=ROWS)
    def record_event(self, row):
        user, item, event, quantity, time, order = astuple(row)
        self.db.record(user, item, event, quantity=quantity, time=time, order=order)
        self.expected.write_events([row])

    @rule(records=st.lists(ITEM_RECORDS, min_size=1, max_size=3))
    def update_items(self, records):
        assert self.db.add("items", records) == [len({record["item_id"] for record in records})]
        self.expected.write_items(records)

    @rule(user=USERS, item=ITEMS)
    def unrate_item(self, user, item):
        assert self.db.unrate(user, item) == bool(
            self.expected.remove_events(get_utc_now(), user, item)
        )

    @precondition(lambda self: len(self.expected.events) > 4)
    @rule(user=USERS)
    def forget_user(self, user):
        assert self.db.forget(user) == self.expected.remove_events(get_utc_now(), user)

    @invariant()
    def compare_tables(self):
        stored = [summarize_event(Row(*row)) for row in self.db.sql("FROM events")]
        expected = map(summarize_event, self.expected.events.values())
        assert sorted(stored, key=str) == sorted(
            ((*row[:3], row[3] and float(row[3]), *row[4:]) for row in expected), key=str
        )
        columns = ("item_id", "title", "stock", "brand")
        assert set(self.db.sql(f"SELECT {', '.join(columns)} FROM items")) == {
            tuple(map(item.get, columns)) for item in self.expected.items.values()
        }

    def teardown(self):
        with self.db:
            assert not list(self.db.check())


def test_interleaved_writes_equal_the_reference(events_template):
    template = shutil.copy(events_template, "template.duckdb")
    with recsql.connect(template) as db:
        db.load(items=b"item_id,title,stock,brand\nz,Pot,1,Acme")
    run_state_machine_as_test(
        lambda: WriteSequenceMachine(template),
        settings=settings(max_examples=8, stateful_step_count=14),
    )
