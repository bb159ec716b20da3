"""A return cancels only units that were bought before it."""

from datetime import datetime, timedelta

import pandas as pd
import pytest
from reference.events import Event

# {case name: ([(day, quantity), ...], the expected share of purchases that is not returned)}
CASES = {
    "return first": ([(0, -3), (1, 2), (2, 2), (3, -1)], 3 / 4),
    "excess return": ([(0, 1), (1, -5), (2, 3), (3, -1)], 2 / 4),
    "all returned": ([(0, 2), (1, 2), (2, -4)], 0),
    "same time": ([(0, -2), (0, 2)], 0),
    "untimed purchase": ([(0, -1), (None, 4)], 3 / 4),
    "untimed return": ([(None, -1), (0, 4)], 3 / 4),
    "both untimed": ([(None, -1), (None, 4)], 3 / 4),
    "purchase after the last return": ([(0, 9), (1, -9), (2, 1)], 1 / 2),
    "only a return": ([(0, -1)], 0),
}


def test_the_kept_share_follows_the_running_balance(db):
    start = datetime(2024, 1, 1)
    log = [
        Event("a", item, None, quantity, None if day is None else start + timedelta(day))
        for item, (events, _) in CASES.items()
        for day, quantity in events
    ]
    db.load(pd.DataFrame(log), implicit=True)
    result = db.sql(
        "FROM _recsql.strengths('events', '_recsql.event_log_statistics', '_recsql.no_time_decay')"
    )
    expected = {
        item: share * sum(quantity > 0 for _, quantity in events)
        for item, (events, share) in CASES.items()
    }
    assert dict(zip(result.item_id, result.event_count, strict=True)) == pytest.approx(expected)
    assert set(db.sql("FROM ratings").item_id) == {item for item in expected if expected[item]}
