"""Every supported text dialect, encoding and layout gives the same ratings as plain CSV."""

import gzip
import json
from datetime import datetime

import duckdb
import openpyxl
import pandas as pd
import pytest
from helpers import (
    FILMS,
    make_ratings_frame,
    read_stored_ratings,
    run_json_command,
    to_tuples,
    write_file,
)

import recsql
from recsql.ingest import cells, limits

EXPECTED = {("007", "é#1"): 3.5, ("NA", "O'Neil"): 0, ("#7", "1e5"): -2}
CSV_BODY = "007,é#1,3.5\nNA,O'Neil,0\n#7,1e5,-2\n"
PLAIN_CSV = "user,item,rating\n" + CSV_BODY
GZIPPED_CSV = gzip.compress(PLAIN_CSV.encode(), mtime=0)
RECORDS = [
    {"user": user, "item": item, "rating": rating} for (user, item), rating in EXPECTED.items()
]


def format_lines(template):
    return "".join(template.format(*line.split(",")) + "\n" for line in PLAIN_CSV.splitlines())


TEXT_VARIANTS = {
    "plain": PLAIN_CSV,
    "no header": CSV_BODY,
    **{
        repr(delimiter): PLAIN_CSV.replace(",", delimiter)
        for delimiter in ("\t", ";", "|", " ", "   ", "::")
    },
    **{
        f"{delimiter!r}, no header": CSV_BODY.replace(",", delimiter)
        for delimiter in ("\t", ";", " ", "::")
    },
    "crlf": PLAIN_CSV.replace("\n", "\r\n"),
    "cr": PLAIN_CSV.replace("\n", "\r"),
    **{name: PLAIN_CSV.encode(name) for name in ("utf-8-sig", "utf-16", "cp1252")},
    "quoted": format_lines('"{}","{}","{}"'),
    "spaced": format_lines(" {} ,\t{}\u00a0, {} "),
    "quoted and spaced": format_lines(' "{}" , "{}" , "{}" '),
    "decimal comma": PLAIN_CSV.replace(",", ";").replace(".", ","),
    "decimal comma, no header": CSV_BODY.replace(",", ";").replace(".", ","),
    "quoted decimal comma": PLAIN_CSV.replace("3.5", '"3,5"'),
    "excel sep line": "sep=;\n" + PLAIN_CSV.replace(",", ";"),
    "title": "Ratings, 2024\nExported today\n\n" + PLAIN_CSV,
    "padded title": "Ratings,,\n,,\n" + PLAIN_CSV,
    "empty rows": "\n" + PLAIN_CSV.replace("\n", "\n,,\n\n"),
    "trailing separators": PLAIN_CSV.replace("\n", ",\n"),
    "other order": format_lines("x,{2},{1},{0}"),
    "other names": '"User-ID";"ISBN";"Book-Rating"\n' + CSV_BODY.replace(",", ";"),
    "shop names": "Customer,product,STARS\n" + CSV_BODY,
    "recbole": "user_id:token\titem_id:token\trating:float\n" + CSV_BODY.replace(",", "\t"),
    "multiline field": format_lines('{},{},{},"a ""note"",\nin two lines"'),
    "concatenated files": PLAIN_CSV + PLAIN_CSV,
    "nested json": json.dumps([record | {"user": {"id": record["user"]}} for record in RECORDS]),
    "gzip": GZIPPED_CSV,
    "json": json.dumps(RECORDS, indent=1),
    "json in an object": json.dumps({"version": 1, "ratings": RECORDS}),
    "json lines": "\n".join(map(json.dumps, RECORDS)),
}


@pytest.mark.parametrize("variant", TEXT_VARIANTS)
@pytest.mark.usefixtures("skip_model_build")
def test_each_text_variant_stores_the_same_ratings(db, variant):
    db.load(write_file(TEXT_VARIANTS[variant], "x[1].dat"))
    assert read_stored_ratings(db) == EXPECTED


def test_one_load_combines_parquet_xlsx_and_a_data_frame(db):
    duckdb.from_df(make_ratings_frame(EXPECTED)).write_parquet("x[1].parquet")
    workbook = openpyxl.Workbook()
    for row in (
        ["Our ratings"],
        [],
        ["userId", "movieId", "rating", "date"],
        [1.0, 2, 4.5, datetime(2024, 2, 1)],
    ):
        workbook.active.append(row)
    workbook.active["A4"].number_format = "000"
    workbook.save("book.xlsx")
    frame_with_nulls = pd.DataFrame({"user": [196.0, 5], "item": [1, "b"], "rating": [1, None]})
    result = db.load("x[1].parquet", "book.xlsx", frame_with_nulls)
    assert read_stored_ratings(db) == EXPECTED | {("001", "2"): 4.5, ("196", "1"): 1}
    assert result.skipped_empty == 1
    assert db.sql("SELECT max(rated_at) AS t FROM ratings").t[0] == datetime(2024, 2, 1)


@pytest.mark.parametrize("content", [PLAIN_CSV.encode(), GZIPPED_CSV])
def test_load_reads_standard_input(cli, content):
    assert "3 users, 3 items, 3 ratings, scale -2 to 3.5" in cli("load", "-", stdin=content).stderr


@pytest.mark.parametrize("first_header", ["user", ""])
def test_wide_layout_requires_the_wide_option(db, first_header):
    wide_table = (
        f"Films\n{first_header},Harry Potter,Batman,Spiderman\nU1,5,3,4\nU2,?,2,4\nU3,4,2,\n"
    )
    with pytest.raises(
        recsql.RecsqlError, match=r"'Batman'.*`user`, `item`, `rating`.*`wide=True`"
    ):
        db.load(write_file(wide_table))
    db.load(write_file(wide_table), wide=True)
    assert read_stored_ratings(db) == FILMS


@pytest.mark.parametrize("users", [["U1", "U2"], [10, 20], range(2)])
@pytest.mark.usefixtures("skip_model_build")
def test_data_frame_index_may_hold_the_ids(db, users):
    wide_table = pd.DataFrame({"x": [5, 4], "y": [3, None]}, index=users)
    db.load(wide_table, wide=True, items=pd.DataFrame({"title": ["Ex"]}, index=["x"]))
    first_user, second_user = map(str, users)
    assert read_stored_ratings(db) == {
        (first_user, "x"): 5,
        (first_user, "y"): 3,
        (second_user, "x"): 4,
    }
    assert to_tuples(db.sql("FROM items")) == [("x", "Ex")]


def test_wide_layout_rejects_a_total_row(db):
    with pytest.raises(recsql.RecsqlError, match="line 3: 'Total,1,2' holds a total"):
        db.load(write_file("user,x,y\na,1,2\nTotal,1,2"), wide=True)


def test_columns_are_selected_by_name_or_number(db):
    db.load(
        write_file("who,what,how much,when\na,x,1,86400"),
        user="who",
        item="2",
        rating="How Much",
        time="when",
    )
    assert to_tuples(db.sql("FROM ratings")) == [("a", "x", 1, datetime(1970, 1, 2))]


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [
        ("a;x;1,234", "line 1: the rating '1,234' may hold"),
        ("a,x,1_0\nb,x,1", "line 1: the rating '1_0'"),
        ("a,x,3,5\nb,x,4,0", "decimal comma"),
        ("user_id,customer_id,item,rating\n1,2,3,4", "which column is the user"),
        ("1,2,3,4,5,6", "`wide=True`"),
        ("userId,101,102,103\n1,4,5,3", "`wide=True`"),
        ('user;item;rating;note\na;x;4;"Wow\nb;x;3;fits 12"', "line 2: .* quote"),
        ("user,item,rating\n", "no ratings"),
        ('user,item,rating,note\na,x,1,"two\nlines"\nb,x,?,', "line 4: the rating '\\?'"),
        ('{"user": 1, "item": 2, "rating": 3}\n{"user": 1,', "line 2"),
        (b"\x89PNG\r\n\x1a\n\0\0\0", "binary"),
        (b"PK\x03\x04 not a workbook", "not an xlsx"),
        (b"PAR1\x15 not a table", "damaged Parquet"),
        (GZIPPED_CSV[:-9], "damaged gzip"),
        pytest.param(b"a" * (limits.MAX_LINE_BYTES + 1), "longer than", id="long line"),
        pytest.param(b"a," * limits.MAX_COLUMNS, "50,000 columns", id="many columns"),
    ],
)
def test_ambiguous_or_corrupt_file_is_rejected_with_its_cause(db, content, expected_message):
    with pytest.raises(recsql.RecsqlError, match=expected_message):
        db.load(write_file(content))


def test_skip_bad_loads_valid_rows_and_reports_the_others(cli, films):
    path = write_file('user,item,rating\na,x,1\n"b,x,2\nc,x,bad\nd,x,\ne,x\nf,x,0\n')
    stderr = cli("load", path, "--skip-bad", "--replace").stderr
    assert all(
        phrase in stderr
        for phrase in ("line 3", "line 4", "'bad'", "line 6", "3 bad rows", "1 row with an empty")
    )
    assert [row["user_id"] for row in run_json_command(cli, "sql", "FROM ratings")] == ["a", "f"]


@pytest.mark.parametrize("quote", ["", '"'])
def test_line_numbers_are_correct_across_chunks(db, monkeypatch, quote):
    monkeypatch.setattr(cells, "CHUNK_CHARACTERS", 50)
    valid_lines = "".join(f"{quote}{n}{quote},x,1\n\n" for n in range(40))
    with pytest.raises(recsql.RecsqlError, match="line 81: "):
        db.load(write_file(valid_lines + "z,x,bad"))


@pytest.mark.usefixtures("skip_model_build")
def test_encoding_is_detected_from_a_late_non_ascii_byte(db):
    db.load(write_file(("".join(f"{n},x,1\n" for n in range(3000)) + "é,x,2").encode("cp1252")))
    assert read_stored_ratings(db)["é", "x"] == 2


@pytest.mark.parametrize(
    "content", ["U3;Spiderman", "sep=|\nmovieId|userId\nSpiderman|U3", "U3 Spiderman"]
)
def test_pairs_file_supports_the_same_dialects(cli, films, content):
    [row] = run_json_command(cli, "predict", "--pairs", write_file(content.encode("utf-16")))
    assert row["prediction"] == pytest.approx(10 / 3)
