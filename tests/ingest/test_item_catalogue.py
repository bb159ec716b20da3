"""Loading the item catalogue, titles as item arguments, and escaping of titles in output."""

import csv
import io
import shutil

import pandas as pd
import pytest
from helpers import make_ratings_frame, read_stored_ratings, run_json_command, write_file

import recsql

MOVIES_CSV = """movieId,title,genres,price,code
1,Tea Story (1995),Comedy|Family,1.5,007
2,"Harbour, The (1988)",Drama,2,8
3,Twins (1990),Comedy,,9
4,Twins (2004),,3,10
5,1,Drama,4,11
"""


@pytest.fixture(scope="module")
def movies_template(templates, tmp_path_factory):
    path = shutil.copy(templates / "empty.duckdb", tmp_path_factory.mktemp("movies"))
    with recsql.connect(path) as db:
        db.load(b"a,1,5\na,2,3\nb,1,4", items=MOVIES_CSV.encode())
    return path


@pytest.fixture
def movies_file(movies_template):
    """Create the default database file, with three ratings and the items of MOVIES_CSV."""
    shutil.copy(movies_template, "recsql.duckdb")


def test_column_types_are_inferred_and_unrated_items_are_kept(cli, movies_file):
    items = run_json_command(cli, "sql", "FROM items")
    assert len(items) == 5
    assert items[0] == {
        "item_id": "1",
        "title": "Tea Story (1995)",
        "genres": ["Comedy", "Family"],
        "price": 1.5,
        "code": "007",
        "year": 1995,
    }
    assert len(run_json_command(cli, "sql", "FROM predictions WHERE user_id = 'a'")) == 5


def test_second_item_file_inserts_and_updates_items(cli, movies_file):
    cli("load", "--items", write_file("id;Price;stock\n2;2.5;1\nx9;1;2"))
    items = {item["item_id"]: item for item in run_json_command(cli, "sql", "FROM items")}
    assert [
        (item["title"], item["price"], item["stock"]) for item in map(items.get, ["1", "2", "x9"])
    ] == [
        ("Tea Story (1995)", 1.5, None),
        ("Harbour, The (1988)", 2.5, 1),
        (None, 1, 2),
    ]
    assert run_json_command(cli, "sql", "FROM predictions WHERE item_id = 'x9'")


@pytest.mark.parametrize(
    ("content", "options", "column"),
    [
        ('01::"Café" Days (1913)::Crime|Drama\n02::Sand, Sea: Sun (1915)::', [], "genres"),
        (
            '01|"""Café"" Days (1913)"|1\n02|Sand, Sea (1915)|0',
            ["--item-columns", "id,title,noir"],
            "noir",
        ),
    ],
)
def test_item_file_without_a_header(cli, content, options, column):
    cli("load", "--items", write_file(content.encode("cp1252")), *options)
    first, _ = run_json_command(cli, "sql", "FROM items")
    assert list(first) == ["item_id", "title", column, "year"]
    assert (first["item_id"], first["title"]) == ("01", '"Café" Days (1913)')


@pytest.mark.parametrize(
    ("raw_values", "expected"),
    [
        (["1,234.5", "NA", "2"], [1234.5, None, 2]),
        (["1.234,5", "1\u00a0000", "2,5"], [1234.5, 1000, 2.5]),
        (["1,234", "2", "3"], ["1,234", "2", "3"]),
        (["a | b", "c", "d"], [["a", "b"], ["c"], ["d"]]),
    ],
)
@pytest.mark.usefixtures("skip_model_build")
def test_locale_formatted_numbers_and_delimited_lists_are_parsed(cli, raw_values, expected):
    body = "".join(f"{index};T;{value}\n" for index, value in enumerate(raw_values))
    cli("load", "--items", write_file(f"Details;;Values\nid;title;size\n{body}"))
    assert [item["size"] for item in run_json_command(cli, "sql", "FROM items")] == expected


@pytest.mark.parametrize(
    "raw_value", ["Drama, War", "['Drama', 'War']", '[{"id": 3, "name": "Drama"}, {"name": "War"}]']
)
@pytest.mark.usefixtures("skip_model_build")
def test_list_is_parsed_from_text_python_and_json_syntax(db, raw_value):
    db.load(items=pd.DataFrame({"id": [1], "genres": [raw_value]}))
    assert list(db.sql("FROM items").genres[0]) == ["Drama", "War"]


def test_list_column_of_a_data_frame_is_stored(db):
    db.load(items=pd.DataFrame({"item": [1, 2], "name": ["A", "B"], "moods": [["x", "y"], []]}))
    assert list(db.sql("FROM items").moods[0]) == ["x", "y"]


@pytest.mark.parametrize(
    ("item_argument", "item"), [("HARBOUR, the (1988)", "2"), ("tea story", "1"), ("1", "1")]
)
def test_item_argument_matches_an_id_before_a_title(cli, movies_file, item_argument, item):
    [row] = run_json_command(cli, "predict", "b", item_argument)
    assert row["item_id"] == item
    assert row["title"] in cli("predict", "b", item).stdout


def test_ambiguous_or_misspelled_title_lists_the_candidates(cli, movies_file):
    stderr = cli("predict", "b", "twins", exit_code=1).stderr
    assert "'Twins (1990)' (id 3) or 'Twins (2004)' (id 4)" in stderr
    assert "Did you mean 'Harbour, The (1988)'" in cli("predict", "b", "The Harbor").stderr
    assert "Did you mean 'Tea Story" in cli("rate", "b", "Tea Stroy", 1, exit_code=1).stderr
    cli("rate", "b", "twins (2004)", 1)
    cli("unrate", "b", "Tea Story (1995)")
    rows = run_json_command(cli, "sql", "FROM ratings WHERE user_id = 'b'")
    assert [row["item_id"] for row in rows] == ["4"]


@pytest.mark.parametrize("item_argument", ["LOTR", "007", "1.5"])
def test_rate_rejects_a_new_text_id_in_a_catalogue_of_integer_ids(cli, movies_file, item_argument):
    assert "--items" in cli("rate", "a", item_argument, 5, exit_code=1).stderr
    cli("rate", "a", 77, 5)
    assert run_json_command(cli, "sql", "FROM item_bias WHERE item_id = 77")[0]["item_id"] == 77
    cli("load", "--items", write_file(f"id,title\n{item_argument},On purpose"))
    cli("rate", "a", item_argument, 5)


@pytest.mark.parametrize(
    "command",
    [
        "similar 2",
        "rate b 2 5",
        "unrate a 2",
        "explain b 2",
        "recommend --given 2=5",
        "top --exclude 2",
    ],
)
def test_command_prints_the_title_of_an_item_given_by_id(cli, movies_file, command):
    assert "'Harbour, The (1988)' (id 2)" in cli(*command.split()).stderr


@pytest.mark.parametrize("output_format", ["table", "csv", "json"])
def test_control_characters_in_a_title_are_not_printed(cli, output_format):
    items = write_file("id,title\n1,[bold]Red\x1b[31m\x9b\x07\u202e[/bold]", "items.csv")
    cli("load", write_file("a,1,5"), "--items", items)
    result = cli("predict", "a", 1, "--format", output_format)
    assert "[bold]Red" in result.stdout
    assert not set(result.stdout) & set("\x1b\x9b\x07\u202e")


@pytest.mark.usefixtures("skip_model_build")
def test_csv_output_escapes_formulas_and_round_trips(cli):
    ids = ["=1+1", "+x", "-2+3", "@a", "'=quoted", "'plain", "-5", 'a "b", c']
    ratings = {(user, user): -1.5 for user in ids}
    with recsql.connect() as db:
        db.load(make_ratings_frame(ratings))
    text = cli("sql", "FROM ratings", "--format", "csv").stdout
    cells = {cell for row in csv.reader(io.StringIO(text)) for cell in row}
    assert {cell for cell in cells if cell.startswith(tuple("=+-@"))} == {"-5", "-1.5"}
    with recsql.connect("again.duckdb") as db:
        db.load(write_file(text))
        assert read_stored_ratings(db) == ratings


def test_catalogue_round_trips_through_csv(cli, movies_file):
    path = write_file(cli("sql", "FROM items", "--format", "csv").stdout)
    cli("load", "--items", path, "--db", "b.duckdb")
    expected = run_json_command(cli, "sql", "FROM items")
    assert run_json_command(cli, "sql", "FROM items", "--db", "b.duckdb") == expected
