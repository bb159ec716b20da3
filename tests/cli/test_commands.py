"""The command line's output formats, warnings and exit codes."""

import subprocess
import sys
from pathlib import Path

import duckdb
import pytest
from helpers import run_json_command, write_file

import recsql
from recsql.cli import main
from recsql.registry import settings

DOCS_DIRECTORY = Path(__file__).parents[2] / "docs"


def test_table_csv_and_json_output(cli, films):
    command = ("predict", "U3", "Spiderman")
    assert "3.3333  slope-one-weighted" in cli(*command).stdout
    assert cli(*command, "--format", "csv").stdout.splitlines() == [
        "user_id,item_id,title,prediction,method,support",
        f"U3,Spiderman,,{10 / 3},slope-one-weighted,2",
    ]
    assert run_json_command(cli, *command)[0]["prediction"] == 10 / 3


@pytest.mark.parametrize(
    ("output_format", "expected"), [("json", "[]"), ("csv", "n"), ("table", "n\n---")]
)
def test_empty_result_in_each_format(cli, films, output_format, expected):
    assert (
        cli("sql", "SELECT 1 AS n WHERE false", "--format", output_format).stdout.strip()
        == expected
    )


def test_json_output_serializes_nan_dates_and_duplicate_column_names(cli, films):
    query = "SELECT 'nan'::DOUBLE AS a, 1.5 AS a, [DATE '2024-01-31'] AS b, now() IS NULL AS c"
    assert run_json_command(cli, "sql", query) == [
        {"a": None, "a_1": 1.5, "b": ["2024-01-31"], "c": False}
    ]


def test_load_prints_its_summary_to_stderr(cli, films):
    result = cli("load", write_file("U1,Batman,1\nU4,Batman,2\nU2,Batman,2"))
    assert result.stdout == ""
    assert "Added 1 rating and updated 1. Now 4 users, 3 items, 8 ratings" in result.stderr


def test_predict_pairs_preserves_row_order_and_ignores_the_rating_column(cli, films):
    pairs = write_file("user\titem\trating\nU3\tSpiderman\t?\nU9\tBatman\t1\nU3\tSpiderman\t2\n")
    rows = run_json_command(cli, "predict", "--pairs", pairs)
    assert [(row["user_id"], row["support"]) for row in rows] == [("U3", 2), ("U9", 0), ("U3", 2)]
    assert "Unknown user 'U9'" in cli("predict", "--pairs", pairs).stderr


def test_predict_warns_of_unknown_ids(cli, films):
    result = cli("predict", "nobody", "Up")
    assert "'nobody'" in result.stderr
    assert "'Up'" in result.stderr
    assert "baseline" in result.stdout


def test_python_notices_equal_the_cli_warnings(cli, films, caplog):
    stderr_lines = cli("recommend", "nobody", "--exclude", "Up").stderr.splitlines()
    with recsql.connect(films) as db:
        assert db.recommend("nobody", exclude="Up").attrs["notices"] == stderr_lines
        assert db.top().attrs["notices"] == []
        db.rate("U1", "Batman", 9)
    assert len(stderr_lines) == 2
    assert "widens the scale" in caplog.text


def test_connect_can_return_rows_instead_of_data_frames(films):
    with recsql.connect(films, answer=recsql.Rows.kept) as db:
        result = db.predict("nobody", "Batman")
    assert [dict(zip(result.columns, row, strict=True))["method"] for row in result] == ["baseline"]
    assert result.notices == ["Unknown user 'nobody' (no ratings)."]


def test_method_setting_applies_to_commands_and_views(cli, films):
    cli("config", "method", "slope-one")
    assert run_json_command(cli, "config", "method")[0]["value"] == "slope-one"
    assert run_json_command(cli, "predict", "U3", "Spiderman")[0]["prediction"] == 3.25
    assert {row["method"] for row in run_json_command(cli, "sql", "FROM predictions")} == {
        "slope-one"
    }


def test_scale_setting_clips_predictions_and_must_contain_all_ratings(cli):
    cli("load", write_file("a,x,1\na,y,5\nb,x,5"), "--scale", -10, 7)
    assert run_json_command(cli, "predict", "b", "y")[0]["prediction"] == 7
    assert "outside the scale" in cli("config", "scale", -1, 4, exit_code=1).stderr
    cli("config", "scale", "auto")
    assert run_json_command(cli, "predict", "b", "y")[0]["prediction"] == 5


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (["predict", "U1", "Batman", "--method", "slop"], "slope-one-weighted"),
        (["predict", "U1"], "USER and ITEM"),
        (["predict", " ", "Batman"], "empty"),
        (["config", "dampng", "1"], "damping"),
        (["config", "damping", "-1"], "from 0 up"),
        (["config", "damping", "nan"], "from 0 up"),
        (["config", "scale", "5", "1"], "LOW below HIGH"),
        (["sql", " "], "empty"),
    ],
)
def test_usage_error_exits_with_code_2(cli, films, arguments, expected_message):
    assert expected_message in cli(*arguments, exit_code=2).stderr


def test_invalid_sql_exits_with_code_1_and_the_error_message(cli, films):
    assert "nowhere" in cli("sql", "FROM nowhere", exit_code=1).stderr
    assert "SELEC" in cli("sql", "SELEC 1 FROM", exit_code=1).stderr


@pytest.mark.skipif(duckdb.__version__ < "2", reason="DuckDB 1 imports pandas to bind a parameter")
def test_predict_imports_no_heavy_dependency(films):
    command = [sys.executable, "-X", "importtime", "-m", "recsql", "predict", "U3", "Spiderman"]
    process = subprocess.run(command, capture_output=True, text=True, check=True)
    imported_modules = {line.split("|")[-1].strip() for line in process.stderr.splitlines()}
    assert "duckdb" in imported_modules
    assert not imported_modules & {"pandas", "numpy", "sqlglot", "pyspark", "matplotlib"}


def test_every_command_option_and_setting_is_documented():
    reference_page = (DOCS_DIRECTORY / "commands.md").read_text(encoding="utf-8")
    for name, command in main.commands.items():
        assert f"`{name}" in reference_page
        for option in (
            flag for parameter in command.params for flag in parameter.opts if flag.startswith("-")
        ):
            assert f"`{option}" in reference_page
    assert [name for name in settings.SETTINGS if f"| `{name}` |" not in reference_page] == []
