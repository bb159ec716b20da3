"""Column detection in event logs, and the insertion and removal of events."""

import re
import shlex
import shutil
from datetime import datetime
from pathlib import Path

import pandas as pd
import pytest
from helpers import run_external_sql, run_json_command, write_file

import recsql

PROJECT_ROOT = Path(__file__).parents[2]
EVENT_TIME = datetime(2024, 1, 31)


def read_events(db):
    frame = db.sql("FROM events ORDER BY ALL").astype(object)
    return [tuple(row) for row in frame.where(frame.notna(), None).to_numpy()]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "InvoiceNo,StockCode,Quantity,InvoiceDate,CustomerID\n7,x,2,1/31/2024 0:00,5.0\n"
            "C8,x,-1,1/31/2024 0:00,5.0\n9,y,1,1/31/2024 0:00,\n9,y,0,1/31/2024 0:00,6.0",
            [("5", "x", None, -1, EVENT_TIME, "C8"), ("5", "x", None, 2, EVENT_TIME, "7")],
        ),
        (
            "event_time,event_type,product_id,user_id,user_session\n2024-01-31,Add To Cart,x,a,s",
            [("a", "x", "Add To Cart", None, EVENT_TIME, "s")],
        ),
        ("user,item,label\na,x,1\na,y,0\nb,x,-1\nNA,x,1", [("a", "x", None, None, None, None)]),
        ("user,item,rating\na,x,1\na,y,0", [("a", "x", None, None, None, None)]),
        ("user,item,rating\na,x,-5", [("a", "x", None, None, None, None)]),
        ("userID\tartistID\tweight\n1\t2\t350000", [("1", "2", None, 350000, None, None)]),
        ("user;item;qty;weight;price\na;x;1,5;0;9", [("a", "x", None, 1.5, None, None)]),
        ("order_id,sku,quantity\n7,x,NA", [("7", "x", None, None, None, None)]),
        ("a,x\na,x", [("a", "x", None, None, None, None)]),
        (
            "user,item,order\na,x,NULL\na,y,7.0",
            [("a", "x", None, None, None, None), ("a", "y", None, None, None, "7")],
        ),
    ],
)
@pytest.mark.usefixtures("skip_model_build")
def test_event_columns_are_detected_by_name(db, text, expected):
    db.load(write_file(text), implicit=True)
    assert read_events(db) == expected


def test_options_select_the_event_columns(cli):
    cli("config", "ranking", "popularity")  # skips the fit of item weights
    path = write_file("who,what,how,many,bag,count\na,x,Peek,3,7,1\n,x,Peek,3,7,1")
    column_options = ["--user", "who", "--item", "what", "--event", "how", "--quantity", "many"]
    stderr = cli("load", path, "--implicit", *column_options, "--order", 5).stderr
    assert "'Peek'" in stderr.split("Unknown event types")[1]
    assert "Added 1 event. Skipped 1 row with no user." in stderr
    assert [*run_json_command(cli, "sql", "FROM events")[0].values()] == [
        "a",
        "x",
        "Peek",
        3,
        None,
        "7",
    ]
    cli("config", "event_weights", "peek=2")
    assert "Unknown" not in cli("load", path, "--implicit", *column_options).stderr
    assert "--implicit" in cli("load", path, *column_options, exit_code=2).stderr
    stderr = cli("load", write_file("user,item,qty\na,x,lots"), "--implicit", exit_code=1).stderr
    assert "line 2: the quantity 'lots'" in stderr
    stderr = cli(
        "load", write_file("user,item,qty,units\na,x,1,2"), "--implicit", exit_code=1
    ).stderr
    assert "--quantity none" in stderr


def test_wide_layout_stores_an_event_for_each_positive_cell(db):
    db.load(write_file("user,x,y,z\na,yes,0,3\nb,,no,-1"), implicit=True, wide=True)
    assert [row[:4] for row in read_events(db)] == [("a", "x", None, None), ("a", "z", None, 3)]


@pytest.mark.parametrize("load_mode", ["separate loads", "one load", "csv", "parquet"])
def test_overlapping_logs_store_each_event_once(db, load_mode):
    db.config("ranking", "popularity")  # skips the fit of item weights
    log = pd.DataFrame(
        {
            "user": list("aaabb"),
            "item": "x",
            "time": ["2024-01-01", "2024-01-02", "2024-01-02 00:00:01", "2024-01-03", "2024-01-04"],
        }
    )
    first, second = log[:4], log[1:]
    if load_mode == "separate loads":
        assert [db.load(part, implicit=True).added for part in (first, first, second)] == [4, 0, 1]
    elif load_mode == "one load":
        assert db.load(first, second, implicit=True).skipped_known == 3
    else:
        Path("parts").mkdir()
        for index, part in enumerate((first, second)):
            getattr(part, f"to_{load_mode}")(f"parts/{index}.{load_mode}", index=False)
        db.load("parts", implicit=True)
    assert len(read_events(db)) == 5


def test_logged_titles_are_used_only_for_items_without_a_catalogue_title(db):
    db.config("ranking", "popularity")  # skips the fit of item weights
    log = write_file("user,sku,description\na,x,damaged\nb,x,Mug\nc,x,Mug\na,y,JUG\na,z,Tray")
    db.load(log, items=write_file("sku,title\ny,Jug", "items.csv"), implicit=True)
    assert dict(db.sql("FROM items").to_numpy()) == {"x": "Mug", "y": "Jug", "z": "Tray"}
    db.load(items="items.csv", replace=True)
    db.load(log, implicit=True)
    assert list(db.top().title) == ["Jug"]


def test_record_deduplicates_timed_events_and_validates_its_arguments(cli):
    for _ in range(2):
        cli("record", "a", "x", "--event", "view", "--time", "2024-01-31T01:00+01:00", "--order", 7)
        cli("record", "a", "y", "--quantity", 2)
    cli("record", "a", "y", "--quantity", -4)
    with recsql.connect() as db:
        assert read_events(db)[0] == ("a", "x", "view", None, EVENT_TIME, "7")
        assert (len(read_events(db)), db.status().ratings[0]) == (4, 1)
        assert db.record("a", "x", "view", time=1706659200, order=7) == 0
        for invalid_arguments in ({"time": "soon"}, {"time": "2999-01-01"}, {"quantity": "inf"}):
            with pytest.raises(recsql.RecsqlError, match=next(iter(invalid_arguments))):
                db.record("a", "x", **invalid_arguments)
        assert db.unrate("a", "y") == 1
        assert len(read_events(db)) == 1
        assert db.check().empty


def test_file_holds_either_ratings_or_events(cli, films):
    assert "accepts no events" in cli("record", "a", "x", exit_code=1).stderr
    insert = "INSERT INTO events (user_id, item_id) VALUES ('a', 'x')"
    assert "accepts no events" in cli("sql", insert, exit_code=1).stderr
    cli("config", "feedback", "implicit", exit_code=1)
    cli("sql", "DELETE FROM ratings")
    run_external_sql(films, insert)
    cli("refresh")
    assert run_json_command(cli, "top")[0]["item_id"] == "x"
    cli("sql", "INSERT INTO ratings VALUES ('b', 'x', 1, NULL)", exit_code=1)


def test_forget_erases_all_bytes_of_a_users_events(cli):
    log = "user,item,order,time\n" + "\n".join(
        f"{user},{item},{user}-order,2024-01-31"
        for user, items in (("secret-user", ["x", "secret-item"]), ("b", "xy"))
        for item in items
    )
    cli("load", write_file(log), "--implicit")
    assert "2 events" in cli("forget", "secret-user").stderr
    assert b"secret" not in Path("recsql.duckdb").read_bytes()
    cli("check")


def test_commands_in_the_shop_documentation_run(cli):
    shutil.copytree(PROJECT_ROOT / "examples", "examples")
    page = (PROJECT_ROOT / "docs/shop.md").read_text(encoding="utf-8")
    commands = re.findall(r"^recsql (.*?)(?: > \S+)?$", page, re.MULTILINE)
    outputs = {command: cli(*shlex.split(command)).stdout for command in commands}
    assert "Paper filters" in outputs['similar "Coffee beans" -n 4']
    assert "Mulling spices" in outputs["top --trending -n 4"]
    assert "Dried yeast" in next(text for command, text in outputs.items() if "--given" in command)
    assert "own-most-bought" in outputs["evaluate --by-time"]
    assert run_json_command(cli, "sql", "FROM recommendations", "--db", "shop.duckdb")
