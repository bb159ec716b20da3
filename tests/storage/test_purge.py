"""`forget` leaves no bytes of the user in the database file or in any file next to it."""

import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest.mock import Mock

import pytest
from helpers import (
    make_random_ratings,
    make_ratings_frame,
    run_external_sql,
    run_json_command,
    to_tuples,
)

import recsql
from recsql.storage import purge, temp_directories

# Two users, and an item that only they rated. The tests select them with LIKE 'a%'.
SECRET_IDS = ("a-forgotten-user", "another-forgotten-user", "an-exclusive-item")

# Runs the CLI, and exits without cleanup before the first statement that starts with argv[1].
KILL_AT_STATEMENT_SCRIPT = """
import os, sys
from recsql.cli import main
from recsql.storage.database import Database

execute = Database.execute_sql
Database.execute_sql = lambda db, statement, *parameters: (
    os._exit(9) if statement.startswith(sys.argv[1]) else execute(db, statement, *parameters)
)
main(sys.argv[2:])
"""


def run_and_kill_at(statement, *arguments):
    command = [sys.executable, "-c", KILL_AT_STATEMENT_SCRIPT, statement, *arguments]
    assert subprocess.run(command).returncode == 9


def find_files_with_secrets():
    files = [path for path in Path().rglob("*") if path.is_file()]
    return {
        path.name
        for path in files
        for secret_id in SECRET_IDS
        if secret_id.encode() in path.read_bytes()
    }


@pytest.fixture(scope="module")
def secrets_template(templates, tmp_path_factory):
    path = shutil.copy(templates / "empty.duckdb", tmp_path_factory.mktemp("purge"))
    ratings = make_random_ratings(users=30, items=12, density=0.5)
    ratings |= {(user, item): 5 for user in SECRET_IDS[:2] for item in ("1", "2", SECRET_IDS[2])}
    with recsql.connect(path) as db:
        db.load(make_ratings_frame(ratings))
        db.recommend(all=True, n=20, save=True)
    return path


@pytest.fixture
def file_with_secrets(secrets_template):
    """Create the default database file, whose ratings and saved lists contain SECRET_IDS."""
    shutil.copy(secrets_template, "recsql.duckdb")
    assert find_files_with_secrets() == {"recsql.duckdb"}


def test_forget_erases_all_bytes_and_open_connections_stay_usable(file_with_secrets):
    Path("recsql.duckdb").chmod(0o640)
    with recsql.connect() as db, recsql.connect() as second_db:
        db.config("clusters", 2)
        db.train()
        db.rate(SECRET_IDS[0], 3, 1)
        db.sql("""
            CREATE TABLE shops (id INT PRIMARY KEY);
            CREATE TABLE branches (shop INT CHECK (shop > 0));
            INSERT INTO shops VALUES (1); INSERT INTO branches VALUES (1);
            CREATE VIEW mine AS FROM branches; CREATE TEMP TABLE temp_table AS SELECT 2
        """)
        assert db.forget(SECRET_IDS[:2]) == 7
        assert find_files_with_secrets() == set()
        second_db.rate(1, 1, 1)
        assert to_tuples(db.sql("FROM mine, temp_table")) == [(1, 2)]
        assert db.check().empty
    assert Path("recsql.duckdb").stat().st_mode & 0o777 == 0o640
    assert run_external_sql(
        "recsql.duckdb", "SELECT rating FROM ratings WHERE (user_id, item_id) = ('1', '1')"
    ) == [(1,)]


def test_connection_opened_during_the_file_swap_uses_the_new_file(films, monkeypatch):
    swap_files, status_futures = purge._swap_files, []

    def swap_after_delay(*arguments):
        status_futures.append(executor.submit(db.status))
        time.sleep(0.3)
        swap_files(*arguments)

    monkeypatch.setattr(purge, "_swap_files", swap_after_delay)
    with recsql.connect(films) as db, ThreadPoolExecutor() as executor:
        db.forget("U1")
        assert status_futures[0].result().users[0] == 2


def test_failed_purge_is_reported_and_retried(cli, file_with_secrets, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(shutil, "copymode", Mock(side_effect=OSError(28, "No space left on device")))
        assert "disk is full" in cli("forget", *SECRET_IDS[:2], exit_code=1).stderr
        assert "still in the bytes" in cli("rate", 1, 1, 1).stderr
    cli("refresh")
    assert find_files_with_secrets() == set()


def test_forget_erases_a_user_already_deleted_with_sql(cli, file_with_secrets):
    run_external_sql("recsql.duckdb", "DELETE FROM ratings WHERE user_id LIKE 'a%'")
    cli("forget", *SECRET_IDS[:2])
    assert find_files_with_secrets() == set()


@pytest.mark.parametrize(
    "statement",
    ["INSERT INTO _recsql_kept.erasure", "COPY", "FORCE CHECKPOINT _copy", "DETACH DATABASE"],
)
def test_killed_forget_is_rolled_back_or_completed_by_the_next_write(
    cli, file_with_secrets, statement
):
    run_and_kill_at(statement, "forget", *SECRET_IDS[:2])
    cli("rate", 1, 1, 1)
    cli("check")
    remaining_count = len(run_json_command(cli, "sql", "FROM ratings WHERE user_id LIKE 'a%'"))
    assert (remaining_count, find_files_with_secrets()) == (
        (6, {"recsql.duckdb"}) if "INSERT" in statement else (0, set())
    )
    assert [path.name for path in Path().iterdir()] == ["recsql.duckdb"]


@pytest.mark.parametrize("target", ["copy.duckdb", "shared/copy.duckdb"])
def test_next_write_removes_the_temporary_files_of_a_killed_export(cli, file_with_secrets, target):
    Path("shared").mkdir()
    run_and_kill_at("DETACH _copy", "export", target)
    assert "copy.duckdb" in find_files_with_secrets()
    for directory, name in (
        ("recsql.duckdb.77.tmp", "duckdb_temp_storage-0.tmp"),
        ("recsql.duckdb.2024.tmp", "mine"),
    ):
        Path(directory).mkdir()
        Path(directory, name).touch()
    cli("rate", 1, 1, 1)
    remaining_names = {path.name for path in Path().rglob("*")}
    assert remaining_names == {"recsql.duckdb", "shared", "recsql.duckdb.2024.tmp", "mine"}


def test_temporary_directory_in_use_is_not_removed(cli, films):
    with temp_directories.create_temp_directory(Path.cwd()) as temp_directory:
        cli("rate", "U4", "Batman", 1)
        assert temp_directory.is_dir()


def test_forget_warns_of_user_defined_tables(cli, films):
    cli("sql", "CREATE TABLE mine AS FROM ratings")
    assert "main.mine" in cli("forget", "U1").stderr
