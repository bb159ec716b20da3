"""Concurrent access to one file from threads, other processes and plain DuckDB connections."""

import gc
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import duckdb
import pytest
from helpers import FILMS, make_ratings_frame, read_stored_ratings, to_tuples

import recsql

SHORT_LOCK_TIMEOUT_SCRIPT = """
from recsql.cli import main
from recsql.storage import file_lock
file_lock._HOLDER_TIMEOUT_SECONDS = 0.2
main()
"""
LIMITS_QUERY = "SELECT current_setting('threads'), current_setting('memory_limit')"


def run_in_subprocess(*arguments):
    command = [sys.executable, "-c", SHORT_LOCK_TIMEOUT_SCRIPT, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True)


def open_and_close_with_duckdb(path):
    with suppress(duckdb.Error):
        duckdb.connect(path).close()


@pytest.mark.parametrize("read_only", [False, True])
@pytest.mark.parametrize(
    "release_duckdb_lock",
    [
        lambda path: shutil.copy(path, "backup"),
        lambda path: shutil.copytree(path.parent, "backup"),
        open_and_close_with_duckdb,
    ],
)
def test_file_stays_locked_after_duckdbs_own_lock_is_released(
    films, release_duckdb_lock, read_only
):
    Path("data").mkdir()
    path = Path(shutil.move(films, "data/x.db"))
    with recsql.connect(path, read_only=read_only):
        release_duckdb_lock(path)
        writer = run_in_subprocess("rate", 901, "Batman", 4, "--db", path)
        assert writer.returncode == 1
        assert f"PID {os.getpid()}" in writer.stderr
        assert run_in_subprocess("status", "--db", path).returncode == (0 if read_only else 1)
    assert run_in_subprocess("rate", 901, "Batman", 4, "--db", path).returncode == 0
    assert [entry.name for entry in path.parent.iterdir()] == ["x.db"]


def test_garbage_collected_connection_releases_the_lock(films):
    recsql.connect(films).rate("U4", "Batman", 1)
    gc.collect()
    assert run_in_subprocess("status").returncode == 0


@pytest.mark.parametrize("name", ["x.duckdb", "x.db"])
def test_writes_from_threads_with_separate_connections_are_all_stored(name):
    def write_ratings(user):
        with recsql.connect(name) as db:
            for item in range(6):
                db.rate(user, item, 1 + item % 5)
                assert db.predict(user, item).user_id[0] == str(user)
            db.sql(f"DELETE FROM ratings WHERE user_id = '{user}' AND item_id = '0'")
            if user == 0:
                db.forget(user)

    with ThreadPoolExecutor(3) as executor:
        list(executor.map(write_ratings, range(3)))
    with recsql.connect(name) as db:
        assert set(read_stored_ratings(db)) == {
            (user, str(item)) for user in "12" for item in range(1, 6)
        }
        assert db.check().empty


def test_concurrent_anonymous_predictions_are_isolated(films):
    def predict_for_rating(rating):
        return db.predict(item="Spiderman", given={"Batman": rating}).prediction[0]

    with recsql.connect(films) as db, ThreadPoolExecutor(4) as executor:
        assert list(executor.map(predict_for_rating, [1, 2, 3] * 10)) == [2.5, 3.5, 4.5] * 10


def test_second_connection_opens_after_a_spill_to_disk(db):
    db.config("memory", "40MB")
    db.sql("CREATE TEMP TABLE large AS SELECT hash(range) FROM range(10_000_000)")
    assert list(Path().glob("open.duckdb.*.tmp/*"))
    with recsql.connect("open.duckdb") as second_db:
        assert second_db.status().ratings[0] == 0


def test_limits_of_a_caller_owned_instance_are_preserved(films):
    with duckdb.connect(films) as caller_connection:
        caller_connection.execute("SET threads = 7; SET memory_limit = '321MiB'")
        with recsql.connect(films) as db:
            db.rate("U4", "Batman", 1)
            db.config("damping", 1)
            db.forget("U4")
            assert caller_connection.sql(LIMITS_QUERY).fetchall() == [(7, "321.0 MiB")]
            assert caller_connection.sql("SELECT count(*) FROM ratings").fetchall() == [
                (len(FILMS),)
            ]


def test_read_only_connect_is_rejected_while_the_process_has_the_file_writable(db):
    with pytest.raises(recsql.RecsqlError, match="open for writing"):
        recsql.connect("open.duckdb", read_only=True)


def test_in_memory_database_creates_no_file():
    with recsql.connect(":memory:") as db, recsql.connect(":memory:") as other_db:
        db.load(make_ratings_frame(FILMS))
        db.forget("U2")
        db.train()
        assert not list(Path().iterdir())
        assert other_db.status().ratings[0] == 0
        db.export("export.duckdb")
    with recsql.connect("export.duckdb") as exported_db:
        assert to_tuples(exported_db.sql("SELECT count(*) FROM ratings")) == [(5,)]


def test_use_statement_and_temporary_tables_do_not_affect_the_models(db):
    db.load(make_ratings_frame(FILMS))
    db.sql("CREATE TEMP TABLE ratings AS SELECT 'U3' user_id, 'Batman' item_id, 5 rating")
    db.sql("CREATE TEMP VIEW items AS SELECT 'Batman' AS item_id, 'Not ours' AS title")
    db.sql("ATTACH ':memory:' AS other")
    db.sql("USE other")
    db.sql("CREATE TABLE mine AS FROM ratings")
    db.rate("U4", "Batman", 1)
    assert db.predict("U3", "Spiderman").prediction[0] == pytest.approx(10 / 3)
    assert db.top().title.isna().all()
    assert (db.status().ratings[0], len(db.sql("FROM other.mine, ratings, items"))) == (8, 1)
    assert db.check().empty
