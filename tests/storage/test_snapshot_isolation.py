"""A reader's snapshot stays consistent during concurrent writes and database copies."""

import threading
from contextlib import contextmanager

import pytest
from helpers import make_ratings_frame, read_stored_ratings

import recsql
from recsql.storage.database import Database
from recsql.tracking import build_state


@pytest.mark.parametrize(
    "timing", ["write before BEGIN", "write after BEGIN", "read during a write"]
)
def test_cached_model_state_matches_the_readers_snapshot(db, monkeypatch, timing):
    def assert_state_matches_snapshot(before_read=lambda: None):
        with db._connections.open_read_connection() as reader:
            before_read()
            assert build_state.read_state(reader).ratings == reader.fetch_scalar(
                "SELECT count(*) FROM ratings"
            )

    def write_then_start(connection):
        monkeypatch.setattr(Database, "_start_transaction", start_transaction)
        db.rate("b", "y", 2)
        start_transaction(connection)

    def read_around_transaction(connection):
        assert_state_matches_snapshot()
        yield from begin_transaction.__wrapped__(connection)
        assert_state_matches_snapshot()

    start_transaction, begin_transaction = Database._start_transaction, Database.begin_transaction
    db.rate("a", "x", 1)
    assert_state_matches_snapshot()
    if timing == "write before BEGIN":
        monkeypatch.setattr(Database, "_start_transaction", write_then_start)
        assert_state_matches_snapshot()
    elif timing == "write after BEGIN":
        assert_state_matches_snapshot(lambda: db.rate("b", "y", 2))
    else:
        monkeypatch.setattr(Database, "begin_transaction", contextmanager(read_around_transaction))
        db.rate("b", "y", 2)
    assert_state_matches_snapshot()


@pytest.mark.parametrize(("method_name", "argument"), [("forget", "a"), ("export", "copy.duckdb")])
def test_database_copy_waits_for_a_reader_that_has_listed_the_tables(
    db, monkeypatch, method_name, argument
):
    def execute_with_open_reader(connection, statement, *parameters):
        if statement.startswith("COPY FROM DATABASE"):
            reader.execute("BEGIN; FROM duckdb_tables()").fetchall()
            threading.Timer(1, reader.rollback).start()
        return execute_sql(connection, statement, *parameters)

    db.load(make_ratings_frame({("a", "x"): 1, ("b", "x"): 5}))
    execute_sql, reader = Database.execute_sql, db._connections.file.instance.cursor()
    monkeypatch.setattr(Database, "execute_sql", execute_with_open_reader)
    getattr(db, method_name)(argument)
    with recsql.connect("copy.duckdb" if method_name == "export" else "open.duckdb") as copied_db:
        assert len(read_stored_ratings(copied_db)) == (2 if method_name == "export" else 1)
