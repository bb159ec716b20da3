"""Inference of ids, column types and column mappings, and how `load` reports them."""

from datetime import datetime

import pytest
from helpers import read_stored_ratings, run_json_command, to_tuples, write_file

import recsql


@pytest.mark.parametrize(
    ("file_contents", "expected_users"),
    [
        (["196.0,x,1\n7.0,x,1"], {"196", "7"}),
        (["196,x,1", "196.0,x,2\n7,x,1"], {"196", "7"}),
        (["1.0,x,1\n1.10,x,1"], {"1.0", "1.10"}),
        (["1.0,x,1\n1.10,x,1", "1.0,x,2"], {"1.0", "1.10"}),
        (["007.0,x,1"], {"007.0"}),
        (["1.0,x,1\n2.0,x,1\n1.10,x,"], {"1.0", "2.0"}),
    ],
)
def test_integral_ids_with_a_decimal_point_are_normalized(db, file_contents, expected_users):
    for content in file_contents:
        db.load(write_file(content))
    assert {user for user, _ in read_stored_ratings(db)} == expected_users


def test_mismatched_ids_are_reported_with_an_example_of_each(cli):
    stderr = cli(
        "load", write_file("a,1,5\nb,2,3"), "--items", write_file("id,title\nP1,A\nP2,B", "i.csv")
    ).stderr
    assert "such as 'P1', and the ratings such as '1'" in stderr
    assert "known id is 'a'" in cli("predict", "--pairs", write_file("u-a,1\nu-b,2")).stderr
    assert "Only" not in cli("load", "--items", write_file("id,title\n1.0,A\n2.0,B")).stderr


@pytest.mark.parametrize(
    ("raw_values", "expected", "nulled_count"),
    [
        (["17/03/1995", "02/11/2001", "TBA"], ["1995-03-17", "2001-11-02", None], 1),
        (["01-Jan-1995", "", "4-Feb-2071"], ["1995-01-01", None, "2071-02-04"], 0),
        (
            ["2024-01-31 15:00", "2024-02-01", ""],
            ["2024-01-31 15:00:00", "2024-02-01 00:00:00", None],
            0,
        ),
        (["10.11.12", "11.12.13", "1.2.3"], ["10.11.12", "11.12.13", "1.2.3"], 0),
        (["#DIV/0!", "Unknown", "7"], [None, None, 7], 2),
        (["$1,299.99", "-$7", "12"], [1299.99, -7, 12], 0),
        (["9,95 €", "12 €", "#N/A"], [9.95, 12, None], 1),
        (["1.299 €", "550 €", "12.500 €"], ["1.299 €", "550 €", "12.500 €"], 0),
        (["15-Mar-65", "1-Feb-24", "0000-00-00"], ["1965-03-15", "2024-02-01", None], 1),
        (["13/01/2001", "25/12/1988", "1999"], ["13/01/2001", "25/12/1988", "1999"], 0),
        (["$5", "£5", "5"], ["$5", "£5", "5"], 0),
    ],
)
@pytest.mark.usefixtures("skip_model_build")
def test_item_column_type_is_inferred(cli, raw_values, expected, nulled_count):
    body = "".join(f"{index};T;{value}\n" for index, value in enumerate(raw_values))
    stderr = cli("load", "--items", write_file(f"id;title;fact\n{body}")).stderr
    assert [item["fact"] for item in run_json_command(cli, "sql", "FROM items")] == expected
    assert (f"left {nulled_count} cell" in stderr) == bool(nulled_count)
    assert ("stays text" in stderr) == (raw_values[0] in ("1.299 €", "13/01/2001"))


def test_item_dates_compare_as_dates_and_an_ambiguous_order_needs_the_dates_option(cli):
    items = write_file("id,title,released\n1,A,02/11/2001\n2,B,04/06/1988", "items.csv")
    assert "--dates" in cli("load", "--items", items, exit_code=1).stderr
    cli("load", write_file("a,1,5\na,2,5"), "--items", items, "--dates", "dmy")
    rows = run_json_command(cli, "top", "--where", "released > '2001-10-01'")
    assert [row["item_id"] for row in rows] == ["1"]


@pytest.mark.parametrize("raw_date", ["45322", "20240131"])
@pytest.mark.usefixtures("skip_model_build")
def test_numbers_in_a_column_named_as_a_date_are_dates(cli, raw_date):
    stderr = cli(
        "load",
        "--items",
        write_file(f"id,title,release_date,size\n1,A,{raw_date},1\n2,B,,2\n3,C,,XL"),
    ).stderr
    assert run_json_command(cli, "sql", "FROM items")[0]["release_date"] == "2024-01-31"
    assert "'size' stays text, since 'XL'" in stderr


def test_total_row_is_skipped_and_a_spreadsheet_error_id_is_rejected(db):
    db.load(items=write_file("id,title,price\nTotal,Total Eclipse,1\n2,B,2\nGrand Total,,3"))
    assert list(db.sql("FROM items").item_id) == ["Total", "2"]
    for source in ({"items": write_file("id,title\n#N/A,A", "i.csv")}, {}):
        with pytest.raises(recsql.RecsqlError, match="error in place of an id"):
            db.load(write_file("a,#REF!,1"), **source)


def test_load_reports_the_column_mapping(cli):
    stderr = cli(
        "load", write_file("stars,seen,sku,buyer\n4,2024-01-31,é1,ann".encode("cp1252"))
    ).stderr
    assert (
        "1252: user from 'buyer' ('ann'), item from 'sku' ('é1'), rating from 'stars' ('4')."
        in stderr
    )
    assert "'seen' seems to hold times" in stderr
    assert "seems" not in cli("load", "ratings.csv", "--time", "none").stderr


@pytest.mark.parametrize("encoding", ["cp1250", "utf-16-le"])
@pytest.mark.usefixtures("skip_model_build")
def test_encoding_option_is_applied_and_validated(db, encoding):
    db.load(write_file("Łódź,x,1".encode(encoding)), encoding=encoding)
    assert read_stored_ratings(db) == {("Łódź", "x"): 1}
    with pytest.raises(recsql.UsageError, match="encoding"):
        db.load("ratings.csv", encoding="base64")


@pytest.mark.parametrize(
    ("wide_table", "expected_message"),
    [
        ("4,-7.8,8.7,99\n5,4.1,-0.2,6.3", "look like ratings"),
        ("ann,5,3,4\nbob,2,5,1", "look like ratings"),
        ("user,x,y\nann,1,2\nbob,1,\nann,,3", "'ann' on lines 2 and 4"),
    ],
)
def test_ambiguous_wide_layout_is_rejected(db, wide_table, expected_message):
    with pytest.raises(recsql.RecsqlError, match=expected_message):
        db.load(write_file(wide_table), wide=True)


def test_form_responses_load_in_wide_layout(db):
    wide_table = "Timestamp,Your name,Rate [Up],Rate [Heat]\n2024/03/05 2:14:07 PM GMT+1,Ann,5,\n"
    db.load(write_file(wide_table), wide=True)
    assert to_tuples(db.sql("FROM ratings")) == [("Ann", "Up", 5, datetime(2024, 3, 5, 13, 14, 7))]


def test_unrated_values_are_skipped_and_a_load_without_ratings_is_an_error(cli, db):
    path = write_file(
        "\n".join(
            f"a,{index},{rating}"
            for index, rating in enumerate(["NA", "NaN", "n/a", "NULL", "99.0", -1, 3])
        )
    )
    assert db.load(path, unrated=[99, -1]).skipped_empty == 6
    assert read_stored_ratings(db) == {("a", "6"): 3}
    assert (
        "nothing was loaded" in cli("load", write_file("1,2,bad"), "--skip-bad", exit_code=1).stderr
    )


@pytest.mark.parametrize(
    "content",
    [
        '"id";"title"\n"1";"The \\"Tin\\" Lantern"\n"2";"12\\""\n"3";"C"',
        'id\ttitle\n1\tThe "Tin" Lantern\n2\t12"\n3\tC',
    ],
)
@pytest.mark.usefixtures("skip_model_build")
def test_backslash_escaped_and_literal_quotes_are_parsed(db, content):
    db.load(items=write_file(content))
    assert list(db.sql("FROM items").title) == ['The "Tin" Lantern', '12"', "C"]


@pytest.mark.usefixtures("skip_model_build")
def test_title_in_a_tsv_file_may_start_with_a_quote(db):
    db.load(items=write_file('id\ttitle\n1\t"Weird" Hal\n2\t"Open\n3\tC'))
    assert list(db.sql("FROM items").title) == ['"Weird" Hal', '"Open', "C"]


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("StockCode,Description\n7,Mug", {}),
        ("article_id,product_code,prod_name\n7,1,Mug", {}),
        ("title,parent_asin\nMug,7", {}),
        ("7,2003,Mug", {}),
        ("label,ref\nMug,7", {"item_id": "ref", "title": "label"}),
        ("name,ref\nMug,7", {"item": "ref"}),
    ],
)
@pytest.mark.usefixtures("skip_model_build")
def test_item_id_and_title_columns_are_detected_or_selected(db, content, options):
    db.load(items=write_file(content), **options)
    assert to_tuples(db.sql("SELECT item_id, title FROM items")) == [("7", "Mug")]


def test_python_dict_literals_are_rejected(db):
    with pytest.raises(recsql.RecsqlError, match="not JSON"):
        db.load(items=write_file("{'asin': '1', 'title': 'A'}"))


def test_title_lookup_ignores_articles_case_accents_and_alternative_titles(db):
    titles = [
        "Lattice, The (1999)",
        "Lattice Reloaded, The (2003)",
        "Émile (Destin d'Émile, Le) (2001)",
        "Swept Off (Kaze no tabi) (2001)",
        "Twins, The (1990)",
        "Twins, The (2004)",
    ]
    catalogue = "".join(f"{index}\t{title}\n" for index, title in enumerate(titles))
    db.load(write_file("a,0,5"), items=write_file(catalogue, "items.tsv"))
    expected_ids = {
        "The Lattice": 0,
        "lattice": 0,
        "emile": 2,
        "Le Destin d'Emile": 2,
        "Swept Off": 3,
        "kaze no tabi": 3,
        "The Twins (2004)": 5,
    }
    assert {title: int(db.predict("a", title).item_id[0]) for title in expected_ids} == expected_ids
    with pytest.raises(recsql.RecsqlError, match="ambiguous"):
        db.predict("a", "The Twins")
