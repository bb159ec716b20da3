"""`export` to a DuckDB file: what the copy contains, and which files it may overwrite."""

import shutil
from pathlib import Path

import duckdb
import pytest
from helpers import run_external_sql, run_json_command, write_file

DELETED_USER_ID = "deleted-user-id"


@pytest.mark.parametrize("use_external_sql", [False, True])
def test_export_contains_no_bytes_of_a_deleted_user(cli, films, use_external_sql):
    cli("rate", DELETED_USER_ID, "Batman", 1)
    cli("recommend", "--all", "--save")
    assert DELETED_USER_ID.encode() in Path(films).read_bytes()
    if use_external_sql:
        run_external_sql(films, f"DELETE FROM ratings WHERE user_id = '{DELETED_USER_ID}'")
    else:
        cli("forget", DELETED_USER_ID)
    cli("export", "copy.duckdb")
    assert DELETED_USER_ID.encode() not in Path("copy.duckdb").read_bytes()
    assert sorted(path.name for path in Path().iterdir()) == ["copy.duckdb", "recsql.duckdb"]
    cli("check", "--db", "copy.duckdb")
    assert run_external_sql("copy.duckdb", "SELECT support FROM predict('U3', 'Spiderman')") == [
        (2,)
    ]


@pytest.mark.parametrize(
    "definition",
    ["VIEW mine AS SELECT 1", "MACRO mine(a) AS a + 1", "MACRO mine() AS TABLE FROM items"],
)
def test_export_does_not_overwrite_user_defined_views_or_macros(cli, films, definition):
    cli("sql", "CREATE VIEW temporary_view AS SELECT 1")
    cli("export", "copy.duckdb")
    cli("sql", "DROP VIEW temporary_view")
    cli("config", "method", "slope-one")
    cli("export", "copy.duckdb")
    run_external_sql("copy.duckdb", f"CREATE {definition}")
    original_bytes = Path("copy.duckdb").read_bytes()
    assert " mine." in cli("export", "copy.duckdb", exit_code=1).stderr
    assert Path("copy.duckdb").read_bytes() == original_bytes
    cli("sql", f"CREATE {definition}")
    cli("export", "copy.duckdb")


def test_export_replaces_a_file_that_a_reader_has_attached(cli, films):
    cli("export", "copy.duckdb")
    with duckdb.connect() as reader:
        reader.execute("ATTACH 'copy.duckdb' AS r (READ_ONLY)")
        cli("rate", "U4", "Batman", 1)
        cli("export", "copy.duckdb")
        assert reader.sql("SELECT count(*) FROM r.ratings").fetchall() == [(7,)]
    assert run_json_command(cli, "status", "--db", "copy.duckdb")[0]["ratings"] == 8


def test_export_overwrites_only_an_unmodified_export(cli, films):
    Path("link.duckdb").symlink_to(films)
    shutil.copy(films, "sibling.duckdb")
    run_external_sql("foreign.duckdb", "CREATE TABLE t (n INT)")
    cli("export", "changed.duckdb")
    cli("rate", "U4", "Batman", 1, "--db", "changed.duckdb")
    cli("export", "extended.duckdb")
    run_external_sql("extended.duckdb", "CREATE TABLE mine (n INT)")
    protected_paths = [
        "extended.duckdb",
        "link.duckdb",
        "sibling.duckdb",
        "foreign.duckdb",
        "changed.duckdb",
        write_file("notes"),
    ]
    for target in (films, *protected_paths):
        original_bytes = Path(target).read_bytes()
        cli("export", target, exit_code=1)
        assert Path(target).read_bytes() == original_bytes
