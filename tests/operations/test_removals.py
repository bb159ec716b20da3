"""Removals by `forget`, `unrate` and catalogue replacement persist, and affect no other rows."""

import shutil
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from helpers import run_json_command, to_tuples, write_file

import recsql

LOG = b"user,item,rating,time\na,x,5,2024-01-01\na,y,4,\nb,x,3,2024-01-01\nb,y,2,2024-01-01"


@pytest.fixture
def events_file(events_template):
    """Create the default database file, empty and for implicit feedback."""
    shutil.copy(events_template, "recsql.duckdb")


def read_pairs(db):
    return {"".join(pair) for pair in to_tuples(db.sql("SELECT user_id, item_id FROM ratings"))}


@pytest.mark.parametrize("implicit", [False, True])
def test_load_add_and_import_do_not_restore_removed_rows(db, implicit):
    db.load(LOG, implicit=implicit)
    db.export_parquet("before")
    db.forget("a", "c")
    db.unrate("b", "y")
    db.export_parquet("after")
    for replace in (False, True):
        result = db.load(LOG + b"\nc,x,1,2024-01-01", implicit=implicit, replace=replace)
        assert (result.skipped_removed, read_pairs(db)) == (4, {"bx"})
    assert db.add("events" if implicit else "ratings", LOG.replace(b",\n", b",2024-01-01\n"))[0] < 2
    db.import_models("before", replace=True)
    assert read_pairs(db) == {"bx"}
    assert set(db.sql("FROM recommendations").user_id) <= {"b"}
    assert db.check().empty
    with recsql.connect("other.duckdb") as other_db:
        other_db.import_models("after")
        other_db.load(LOG, implicit=implicit)
        assert read_pairs(other_db) == {"bx"}


@pytest.mark.parametrize("implicit", [False, True])
def test_rows_timed_after_a_removal_are_stored(db, implicit):
    db.config("ranking", "popularity")  # skips the fit of item weights
    local_time = datetime.now(UTC).replace(tzinfo=None) + timedelta(hours=9)
    log = LOG + f"\na,z,1,{local_time}".encode()
    db.load(log, implicit=implicit)
    db.forget("a")
    db.unrate("b", "x")
    db.rate("a", "x", 1)
    db.load(log + f"\na,w,1,{local_time + timedelta(hours=1)}".encode(), implicit=implicit)
    assert read_pairs(db) == {"ax", "aw", "by"}
    db.load(b"user,item,rating\nb,x,1", implicit=implicit, time="now")
    assert "bx" in read_pairs(db)


def test_forget_erases_items_and_titles_known_only_from_the_users_events(cli):
    log = write_file(
        "user,item,title\nsecret-user,secret-1,secret title\nsecret-user,secret-2,secret too\n"
        "secret-user,stocked,secret name\nsecret-user,listed,Jug\nsecret-user,x,Mug\nb,x,Mug\n"
        "secret-user,y,secret engraving\nb,y,Plate"
    )
    cli("load", log, "--implicit")
    cli("load", "--items", write_file("id,stock\nstocked,4", "stock.csv"))
    cli("load", "--items", write_file("id,title\nlisted,Jug", "titles.csv"))
    cli("unrate", "secret-user", "secret-2")
    cli("forget", "secret-user")
    cli("load", log, "--implicit")
    assert b"secret" not in Path("recsql.duckdb").read_bytes()
    items = run_json_command(cli, "sql", "FROM items ORDER BY ALL")
    assert [[*item.values()] for item in items] == [
        ["listed", "Jug", None],
        ["stocked", None, 4],
        ["x", "Mug", None],
        ["y", "Plate", None],
    ]
    cli("check")


def test_forget_erases_a_delisted_item_that_only_the_user_interacted_with(cli):
    log = write_file("user,item\na,secret-item\nb,x\nb,y")
    items = write_file("id,title\nx,Mug", "i.csv")
    cli("load", log, "--implicit", "--items", items, "--replace-items")
    cli("unrate", "a", "secret-item")
    cli("forget", "a")
    assert b"secret" not in Path("recsql.duckdb").read_bytes()
    assert [row["item_id"] for row in run_json_command(cli, "top")] == ["x"]


@pytest.mark.parametrize("option", ["--replace", "--replace-items"])
def test_replacing_the_catalogue_delists_missing_items_and_import_preserves_that(
    cli, events_file, option
):
    cli("load", write_file(LOG), "--implicit")
    stderr = cli("load", "--items", write_file("id,title\nx,Mug", "items.csv"), option).stderr
    assert "Delisted 1 item" in stderr
    cli("export", "out", "--parquet")
    cli("import", "out", "--db", "other.duckdb")
    for path in ("recsql.duckdb", "other.duckdb"):
        assert [row["item_id"] for row in run_json_command(cli, "top", "--db", path)] == ["x"]


def test_replace_items_keeps_the_events_and_replace_reports_what_it_deleted(cli, events_file):
    items = write_file("id,title\nx,Mug", "items.csv")
    log = write_file("user,item,title\nc,x,A\nc,z,B")
    cli("load", write_file(LOG, "history.csv"), "--implicit")
    cli("load", log, "--implicit", "--items", items, "--replace-items")
    assert run_json_command(cli, "status")[0]["events"] == 6
    assert [row["title"] for row in run_json_command(cli, "top")] == ["Mug"]
    assert "--items" in cli("load", log, "--implicit", "--replace-items", exit_code=2).stderr
    stderr = cli("load", log, "--implicit", "--items", items, "--replace").stderr
    assert "Deleted all 6 stored rows. Deleted the catalogue of 1 item." in stderr
