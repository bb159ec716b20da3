"""Files written by earlier releases keep their data and query results. See released/make.py."""

import json
import lzma
from pathlib import Path

import pytest
from helpers import run_external_sql, run_json_command

import recsql

EXAMPLES_DIRECTORY = Path(__file__).parents[2] / "examples"
RELEASED_DIRECTORY = Path(__file__).parents[1] / "released"


def unpack_released_file(name):
    """Write the released file `name` to recsql.duckdb and return its {query: expected rows}."""
    Path("recsql.duckdb").write_bytes(
        lzma.decompress((RELEASED_DIRECTORY / f"{name}.duckdb.xz").read_bytes())
    )
    return json.loads(lzma.decompress((RELEASED_DIRECTORY / f"{name}.json.xz").read_bytes()))


def flatten_cells(value):
    return (
        [cell for part in value for cell in flatten_cells(part)]
        if isinstance(value, list)
        else [value]
    )


@pytest.mark.parametrize("read_only", [False, True])
@pytest.mark.parametrize("name", ["5-ratings", "5-implicit", "9-ratings", "9-implicit", "9-orders"])
def test_upgraded_file_returns_the_released_results(name, read_only):
    expected_results = unpack_released_file(name)
    with recsql.connect(read_only=read_only) as db:
        for query, expected in expected_results.items():
            if name == "5-implicit" and "top_items" in query:  # the score is now a user share
                expected = [[*row[:3], row[4] / db.status().users[0], *row[4:]] for row in expected]
            actual = db.sql(query).to_json(orient="values", double_precision=12, date_format="iso")
            # Backfilled scores follow the trends, which now cap each user's strength.
            tolerance = 1e-3 if name == "9-orders" and "recommend(" in query else 1e-9
            assert flatten_cells(json.loads(actual)) == pytest.approx(
                flatten_cells(expected), abs=tolerance
            ), query
        assert db.check().empty


@pytest.mark.parametrize(
    ("name", "log_name", "repeated_line_count"),
    [("9-ratings", "ratings", 0), ("9-implicit", "ratings", 0), ("9-orders", "orders", 20)],
)
def test_reloading_the_original_log_changes_nothing(name, log_name, repeated_line_count):
    unpack_released_file(name)
    header, *lines = (
        (EXAMPLES_DIRECTORY / f"{log_name}.csv").read_text(encoding="utf-8").splitlines()
    )
    text = "\n".join([header, *lines, *lines[:repeated_line_count]])
    with recsql.connect() as db:
        before = [db.sql(f"FROM {table} ORDER BY ALL") for table in ("events", "ratings", "items")]
        load_result = db.load(text.encode(), implicit=name != "9-ratings")
        after = [db.sql(f"FROM {table} ORDER BY ALL") for table in ("events", "ratings", "items")]
    assert (load_result.added, load_result.updated) == (0, 0)
    assert [old.equals(new) for old, new in zip(before, after, strict=True)] == [True] * 3


def test_upgrade_fits_item_weights_for_the_default_ranking(cli):
    unpack_released_file("5-implicit")
    assert {row["source"] for row in run_json_command(cli, "recommend", 1, "-n", 3)} == {
        "item-ridge"
    }


@pytest.mark.parametrize(
    ("name", "setting_row"), [("5-ratings", "'ranking', 'peers'"), ("5-implicit", "'peers', '50'")]
)
def test_upgrade_keeps_a_configured_peers_ranking(cli, name, setting_row):
    unpack_released_file(name)
    run_external_sql(
        "recsql.duckdb", f"INSERT OR REPLACE INTO _recsql_kept.settings VALUES ({setting_row})"
    )
    assert run_json_command(cli, "recommend", 1)[0]["source"] == "peers"


def test_upgraded_file_keeps_its_settings_and_accepts_writes(cli):
    unpack_released_file("5-ratings")
    [status] = run_json_command(cli, "status")
    assert (status["method"], status["k"], status["ranking"]) == ("blend", "7", "popularity")
    [first_row, *_] = run_json_command(cli, "sql", "FROM recommendations WHERE user_id = '2'")
    cli("rate", 2, first_row["item_id"], 4)
    cli("forget", 3)
    assert (
        len(run_json_command(cli, "sql", "FROM recommendations WHERE user_id IN ('2', '3')")) == 2
    )
    assert "unknown time" in cli("export", "copy.duckdb").stderr
    cli("check")


def test_upgrade_converts_implicit_ratings_to_events_and_renames_conflicting_relations(cli):
    ratings = unpack_released_file("5-implicit")["FROM ratings ORDER BY ALL"]
    run_external_sql(
        "recsql.duckdb", "CREATE TABLE events AS SELECT 7; CREATE VIEW related_items AS SELECT 8"
    )
    run_external_sql(
        "recsql.duckdb",
        "INSERT INTO ratings (FROM ratings LIMIT 1); ALTER TABLE ratings ADD note TEXT",
    )
    assert "`own_events`" in cli("status").stderr
    count_query = "SELECT " + ", ".join(
        f"(SELECT count(*) FROM {name})" for name in ("events", "ratings", "own_ratings")
    )
    assert run_external_sql("recsql.duckdb", count_query) == [
        (len(ratings) + 1, len(ratings), len(ratings) + 1)
    ]
    assert run_external_sql("recsql.duckdb", "FROM own_events, own_related_items") == [(7, 8)]
