"""Opening, rejecting and upgrading database files."""

import shutil
from pathlib import Path

import duckdb
import pytest
from helpers import run_external_sql, run_json_command, write_file

from recsql.definitions import sql_loader


def assert_rejected(cli, path, expected_message):
    original_bytes = Path(path).read_bytes()
    for command in (["status"], ["load", write_file("a,x,1")], ["config", "damping", 1]):
        assert expected_message in cli(*command, "--db", path, exit_code=1).stderr
    assert Path(path).read_bytes() == original_bytes


def test_another_programs_database_is_rejected(cli):
    run_external_sql("other.duckdb", "CREATE TABLE ratings (stars INTEGER)")
    assert_rejected(cli, "other.duckdb", "not a recsql file")


@pytest.mark.parametrize("content", ["user,item,rating\n", ""])
def test_non_database_file_is_rejected(cli, content):
    assert_rejected(cli, write_file(content, "other.csv"), "not a recsql file")


def test_file_from_a_newer_release_is_rejected(cli, films):
    run_external_sql(films, "INSERT INTO _recsql_kept.migrations VALUES (999, 'future')")
    assert_rejected(cli, films, "newer recsql")


def test_read_command_rebuilds_when_the_sql_hash_differs(cli, films):
    run_external_sql(
        films, "UPDATE _recsql.build SET sql_hash = 'old'; DROP TABLE _recsql.item_totals"
    )
    assert run_json_command(cli, "predict", "U3", "Spiderman")[0]["prediction"] == pytest.approx(
        10 / 3
    )


def test_outdated_unwritable_file_error_suggests_refresh(cli, films):
    run_external_sql(films, "UPDATE _recsql.build SET sql_hash = 'old'")
    with duckdb.connect(films, read_only=True):
        assert "recsql refresh" in cli("status", exit_code=1).stderr


def test_migration_and_its_version_row_commit_atomically(cli, films, tmp_path, monkeypatch):
    migrations_directory = shutil.copytree(sql_loader.MIGRATIONS_DIRECTORY, tmp_path / "migrations")
    monkeypatch.setattr(sql_loader, "MIGRATIONS_DIRECTORY", migrations_directory)
    state_query = """
        SELECT count(*), (SELECT count(*) FROM duckdb_tables WHERE table_name = 'later')
        FROM _recsql_kept.migrations
    """
    [(migration_count, _)] = run_external_sql(films, state_query)

    (migrations_directory / "9999_later.sql").write_text(
        "CREATE TABLE later (n INT); SELECT error('broken');"
    )
    cli("status", exit_code=1)
    assert run_external_sql(films, state_query) == [(migration_count, 0)]

    (migrations_directory / "9999_later.sql").write_text("CREATE TABLE later (n INT);")
    assert run_json_command(cli, "status")[0]["ratings"] == 7
    assert run_external_sql(films, state_query) == [(migration_count + 1, 1)]


def test_read_commands_do_not_create_a_file(cli):
    for command in (["status"], ["config"], ["predict", "a", "x"], ["sql", "SELECT 1"]):
        assert "does not exist" in cli(*command, exit_code=1).stderr
    assert not list(Path().iterdir())


def test_failed_first_load_leaves_no_file(cli):
    cli("load", write_file("a,x,oops"), exit_code=1)
    assert [path.name for path in Path().iterdir()] == ["ratings.csv"]


def test_recsql_db_environment_variable_selects_the_file(cli, monkeypatch):
    monkeypatch.setenv("RECSQL_DB", "it's here.duckdb")
    cli("load", write_file("a,x,1"))
    assert Path("it's here.duckdb").exists()


def test_duckdb_copy_and_export_database_are_restorable(cli, films):
    run_external_sql(films, "ATTACH 'copy.duckdb'; COPY FROM DATABASE recsql TO copy")
    run_external_sql(films, "EXPORT DATABASE 'backup' (FORMAT parquet)")
    cli("load", "backup/ratings.parquet", "--db", "loaded.duckdb")
    for restored in ("copy.duckdb", "loaded.duckdb"):
        assert run_json_command(cli, "recommend", "U2", "--db", restored) == run_json_command(
            cli, "recommend", "U2"
        )
