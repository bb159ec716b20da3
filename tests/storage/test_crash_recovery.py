"""Atomicity and locking when processes are killed, run out of disk space or run concurrently."""

import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import FILMS, make_random_ratings, make_ratings_frame, read_stored_ratings

import recsql
from recsql.storage import file_lock

resource = pytest.importorskip("resource", reason="needs POSIX signals and limits")

RECSQL_COMMAND = [sys.executable, "-m", "recsql"]
LARGE_RATINGS = make_random_ratings(users=300, items=300, density=0.3)

# Runs the CLI, and sends itself the signal argv[2] 2 ms after the step argv[1] begins.
SELF_SIGNALLING_SCRIPT = """
import os, sys, threading
from recsql.cli import main
from recsql.storage.database import Database
from recsql.storage.database_file import DatabaseFile

step, signal_number = sys.argv[1], int(sys.argv[2])
run_script, close_file = Database.run_script, DatabaseFile._close_instance

def signal_at(name):
    global step
    if name == step:
        step = None
        threading.Timer(0.002, os.kill, [os.getpid(), signal_number]).start()

Database.run_script = lambda db, script, *args, **kwargs: (
    signal_at(script) or run_script(db, script, *args, **kwargs)
)
DatabaseFile._close_instance = lambda file: signal_at("close") or close_file(file)
main(sys.argv[3:])
"""


@pytest.fixture
def large_csv():
    make_ratings_frame(LARGE_RATINGS).to_csv("large.csv", index=False)
    return "large.csv"


def read_checked_ratings(path):
    with recsql.connect(path, read_only=True) as db:
        assert db.check().empty
        return read_stored_ratings(db)


@pytest.mark.parametrize("signal_number", [signal.SIGKILL, signal.SIGINT])
@pytest.mark.parametrize(
    "step",
    [
        "operations/rating_store:upsert",
        "base/ratings/interactions",
        "models/deviations:add_block",
        "close",
    ],
)
def test_killed_load_is_atomic(films, large_csv, step, signal_number):
    command = [
        sys.executable,
        "-c",
        SELF_SIGNALLING_SCRIPT,
        step,
        str(signal_number.value),
        "load",
        large_csv,
        "--replace",
    ]
    process = subprocess.run(command, capture_output=True, text=True)
    assert process.returncode != 0
    assert "Traceback" not in process.stderr
    assert read_checked_ratings(films) == (LARGE_RATINGS if step == "close" else FILMS)


def load_with_file_size_limit(max_bytes, *arguments):
    def set_file_size_limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (max_bytes, max_bytes))

    command = [*RECSQL_COMMAND, "load", *arguments]
    return subprocess.run(command, capture_output=True, text=True, preexec_fn=set_file_size_limit)


@pytest.mark.parametrize("max_bytes", [10_000, 500_000, 1_500_000])
def test_load_on_a_full_disk_is_atomic(films, large_csv, max_bytes):
    process = load_with_file_size_limit(max_bytes, large_csv, "--replace")
    assert "Traceback" not in process.stderr
    assert read_checked_ratings(films) == (FILMS if process.returncode else LARGE_RATINGS)
    assert process.returncode or max_bytes > 10_000


@pytest.mark.parametrize("max_bytes", [5_000, 100_000, 300_000, 600_000, 900_000, 1_500_000])
def test_first_load_on_a_full_disk_reports_it_and_leaves_no_file(large_csv, max_bytes):
    process = load_with_file_size_limit(max_bytes, large_csv)
    if process.returncode:
        assert "disk is full" in process.stderr
        assert [path.name for path in Path().iterdir()] == [large_csv]
    else:
        assert max_bytes > 300_000
        assert read_checked_ratings("recsql.duckdb") == LARGE_RATINGS


def test_stale_wal_of_a_deleted_file_does_not_corrupt_a_new_file(cli, films):
    with recsql.connect(films) as db:
        db.rate("U4", "Batman", 1)
        shutil.copy(f"{films}.wal", "new.duckdb.wal")
    cli("rate", "a", "x", 1, "--db", "new.duckdb")
    assert read_checked_ratings("new.duckdb") == {("a", "x"): 1}


def test_lock_error_names_the_pid_of_the_holder(cli, films, monkeypatch):
    monkeypatch.setattr(file_lock, "_HOLDER_TIMEOUT_SECONDS", 0.2)
    holder_script = (
        "import duckdb; db = duckdb.connect('recsql.duckdb'); print(flush=True); input()"
    )
    pipe = subprocess.PIPE
    with subprocess.Popen([sys.executable, "-c", holder_script], stdin=pipe, stdout=pipe) as holder:
        holder.stdout.readline()
        stderr = cli("status", exit_code=1).stderr
        holder.communicate(b"\n")
    assert f"PID {holder.pid}" in stderr
    assert "recsql export" in stderr


def test_concurrent_commands_all_commit():
    commands = [
        subprocess.Popen([*RECSQL_COMMAND, "rate", str(user), "1", "3"]) for user in range(5)
    ]
    assert [command.wait() for command in commands] == [0] * 5
    assert read_checked_ratings("recsql.duckdb") == {(str(user), "1"): 3 for user in range(5)}
    assert [path.name for path in Path().iterdir()] == ["recsql.duckdb"]
