"""`time_limit` interrupts slow queries and rejects conditions that cannot be interrupted."""

import pytest
from server_support import ENDLESS_QUERY

import recsql
from recsql.definitions import sql_loader


def test_query_is_interrupted_at_the_time_limit(films, monkeypatch):
    with recsql.connect(films) as unlimited_db:
        unlimited_db.top(where="lower(item_id) <> ''")  # imports the parser outside the time limit
    with recsql.connect(films, time_limit=1) as db:
        with monkeypatch.context() as patch:
            patch.setattr(sql_loader, "render_sql", lambda *_, **__: ENDLESS_QUERY)
            with pytest.raises(recsql.OutOfTimeError, match="limit of 1 seconds"):
                db.top()
        assert len(db.top(where="lower(item_id) LIKE '%man' OR item_id IN ('a', 'b')")) == 2


@pytest.mark.parametrize(
    "where",
    [
        "len(range(1000000000)) > 0",
        "title.repeat(999999999) = ''",
        "len([1 FOR x IN [1, 2]]) > 0",
        "CASE title WHEN 'a' THEN TRUE END",
        "(title IN ('a', 'b')) IN (TRUE, FALSE)",
        "'aaaaaaaa' LIKE '%a_%b'",
        "title ~~* '%a%a%a%b'",
        "[[[[[[[1]]]]]]] IS NULL",
        "title = '' OR " * 400 + "TRUE",
    ],
    ids=lambda where: where[:20],
)
def test_condition_with_unbounded_cost_is_rejected_under_a_time_limit(films, where):
    with (
        recsql.connect(films, time_limit=9) as db,
        pytest.raises(recsql.UsageError, match="Under a time limit"),
    ):
        db.top(where=where)
