"""Reading a database that the calling process has open does not release the caller's locks."""

import os
import sqlite3
import subprocess
import sys
from contextlib import closing, suppress
from pathlib import Path

import duckdb
import pytest
from helpers import read_stored_ratings

import recsql
from recsql.ingest.formats import snapshots
from recsql.storage import descriptors

pytestmark = pytest.mark.skipif(os.name != "posix", reason="POSIX record locks")

CREATE_TABLE = "CREATE TABLE ratings AS SELECT 'a' AS user_id, 'x' AS item_id, 4 AS rating"
LOCK_PROBE = (
    "import fcntl, sys; fcntl.lockf(open(sys.argv[1], 'r+'), fcntl.LOCK_EX | fcntl.LOCK_NB)"
)
OPERATIONS = {
    "load file": lambda db, path: db.load(path),
    "load table": lambda db, path: db.load(path, table="ratings"),
    "load directory": lambda db, path: db.load(path.parent),
    "load pattern": lambda db, path: db.load(f"{path}*"),
}
REJECTED_OPERATIONS = {
    "export": lambda db, path: db.export(path),
    "connect": lambda db, path: recsql.connect(path),
    "connect read-only": lambda db, path: recsql.connect(path, read_only=True),
    "load sidecar": lambda db, path: db.load(min(path.parent.glob(f"{path.name}?*"))),
}


def is_locked(path):
    probe = subprocess.run([sys.executable, "-S", "-c", LOCK_PROBE, path], capture_output=True)
    return b"BlockingIOError" in probe.stderr or b"PermissionError" in probe.stderr


@pytest.fixture(params=["sqlite", "app.db", "app.duckdb", "attached"])
def locked_files(request):
    """The paths of an open database and its locked sidecars. Its second row is uncommitted."""
    Path("app").mkdir()
    path = Path("app", request.param if "." in request.param else "app.db")
    if request.param == "sqlite":
        connection = sqlite3.connect(path, isolation_level=None)
        connection.execute("PRAGMA journal_mode = WAL")
    elif request.param == "attached":
        connection = duckdb.connect().execute(f"ATTACH '{path}' AS app; USE app")
    else:
        connection = duckdb.connect(path)
    with closing(connection):
        for statement in (CREATE_TABLE, "BEGIN", "INSERT INTO ratings VALUES ('b', 'x', 1)"):
            connection.execute(statement)
        yield [path, *path.parent.glob("*-shm")]
        connection.execute("COMMIT")


@pytest.mark.usefixtures("skip_model_build")
def test_load_reads_committed_rows_and_keeps_the_locks(db, locked_files):
    for name, operation in OPERATIONS.items():
        db.sql("DELETE FROM ratings")
        operation(db, locked_files[0])
        assert read_stored_ratings(db) == {("a", "x"): 4}, name
        assert all(map(is_locked, locked_files)), name


def test_rejected_operation_keeps_the_locks(db, locked_files):
    for name, operation in REJECTED_OPERATIONS.items():
        with pytest.raises(recsql.RecsqlError):
            operation(db, locked_files[0])
        assert all(map(is_locked, locked_files)), name


def test_loading_its_own_directory_keeps_the_lock_on_the_recsql_file(db):
    with suppress(recsql.RecsqlError):
        db.load(".")
    assert is_locked("open.duckdb")


def test_exclusive_sqlite_transaction_raises_instead_of_deadlocking(db, monkeypatch):
    monkeypatch.setattr(snapshots, "_BUSY_TIMEOUT_SECONDS", 0)
    with closing(sqlite3.connect("app.db")) as connection:
        connection.executescript(f"{CREATE_TABLE}; BEGIN EXCLUSIVE")
        with pytest.raises(recsql.RecsqlError, match="database is locked"):
            db.load("app.db")
        assert is_locked("app.db")


@pytest.mark.parametrize("checkpoint_count", [1, 100])
@pytest.mark.usefixtures("skip_model_build")
def test_checkpoint_during_the_copy_causes_a_retry(db, monkeypatch, checkpoint_count):
    copy_file, remaining_checkpoints = descriptors.copy_file, list(range(checkpoint_count))

    def copy_then_checkpoint(source, target):
        copy_file(source, target)
        if remaining_checkpoints:
            remaining_checkpoints.pop()
            connection.execute("UPDATE ratings SET rating = rating + 1; CHECKPOINT")

    monkeypatch.setattr(descriptors, "copy_file", copy_then_checkpoint)
    monkeypatch.setattr(snapshots, "_RETRY_DELAY_SECONDS", 0)
    with duckdb.connect("app.duckdb") as connection:
        connection.execute(CREATE_TABLE)
        if checkpoint_count == 1:
            db.load("app.duckdb")
            assert read_stored_ratings(db) == {("a", "x"): 5}
        else:
            with pytest.raises(recsql.RecsqlError, match="changed during each"):
                db.load("app.duckdb")
