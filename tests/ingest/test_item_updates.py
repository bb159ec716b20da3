"""An item write changes only the values that it gives, and a stored column keeps its type."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from helpers import write_file

import recsql

CATALOGUE_CSV = """item_id,title,stock,margin,brand,genres,released
A,Kettle (1995),1,0.5,Acme,Home|Tea,2024-01-31
B,Drill (2001),2,0.25,Bosch,Tools,2023-06-30
"""


@pytest.fixture(scope="module")
def catalogue_template(templates, tmp_path_factory):
    path = shutil.copy(templates / "empty.duckdb", tmp_path_factory.mktemp("catalogue"))
    with recsql.connect(path) as db:
        db.load(items=CATALOGUE_CSV.encode())
    return path


@pytest.fixture
def catalogue(catalogue_template):
    """An open database with the items of CATALOGUE_CSV and no ratings."""
    with recsql.connect(shutil.copy(catalogue_template, "catalogue.duckdb")) as db:
        yield db


@pytest.fixture(params=["load", "add"])
def update_items(request, catalogue):
    def write_records(*records):
        if request.param == "load":
            catalogue.load(items=write_file(json.dumps(records)))
        else:
            add_items(catalogue, *records)

    return write_records


def add_items(db, *records):
    [result] = db.add("items", list(records))
    if isinstance(result, recsql.RecsqlError):
        raise result


def get_column(db, name):
    [encoded] = db.sql(f"SELECT to_json(list({name} ORDER BY rowid)) AS encoded FROM items").encoded
    return json.loads(encoded)


def get_column_types(db):
    columns = db.sql("DESCRIBE items")
    return dict(zip(columns.column_name, columns.column_type, strict=True))


def test_missing_key_keeps_the_stored_value(catalogue, update_items):
    update_items({"item_id": "A", "stock": 4}, {"item_id": "B", "margin": 0.3}, {"item_id": "C"})
    update_items({"item_id": "A"})
    assert get_column(catalogue, "stock") == [4, 2, None]
    assert get_column(catalogue, "margin") == [0.5, 0.3, None]
    assert get_column(catalogue, "title") == ["Kettle (1995)", "Drill (2001)", None]


def test_null_clears_a_value_and_the_last_given_value_wins(catalogue, update_items):
    update_items(
        {"item_id": "A", "stock": 7, "brand": "X", "size": "XL"},
        {"item_id": "B", "title": None, "stock": None, "brand": ""},
        {"item_id": "A", "brand": None, "size": 3},
    )
    assert get_column(catalogue, "stock") == [7, None]
    assert get_column(catalogue, "brand") == [None, None]
    assert get_column(catalogue, "size") == [3, None]
    assert get_column(catalogue, "title") == ["Kettle (1995)", None]


def test_empty_cell_clears_a_value(catalogue):
    catalogue.load(items=write_file("item_id,stock,brand\nA,,Acme"))
    catalogue.load(items=pd.DataFrame({"item_id": ["B"], "brand": [None]}))
    assert get_column(catalogue, "stock") == [None, 2]
    assert get_column(catalogue, "brand") == ["Acme", None]


@pytest.mark.parametrize("name", ["description", "product_description"])
def test_description_is_the_title_only_of_an_item_without_one(catalogue, update_items, name):
    update_items({"item_id": "A", name: "Boils"}, {"item_id": "C", name: "Cuts"})
    assert get_column(catalogue, "title") == ["Kettle (1995)", "Drill (2001)", "Cuts"]
    assert get_column(catalogue, name) == ["Boils", None, "Cuts"]


def test_name_updates_the_title_unless_it_is_a_stored_column(catalogue, update_items):
    update_items({"item_id": "A", "name": "Pot"})
    update_items({"item_id": "B", "title": "Saw", "name": "saw"})
    update_items({"item_id": "B", "name": "saw-2"})
    assert get_column(catalogue, "title") == ["Pot", "Saw"]
    assert get_column(catalogue, "name") == [None, "saw-2"]
    catalogue.load(items=write_file("item_id,name\nB,saw-3"), title="name")
    assert get_column(catalogue, "title") == ["Pot", "saw-3"]


def test_year_parsed_from_a_title_only_replaces_null(catalogue, update_items):
    update_items({"item_id": "A", "title": "Kettle (2020)"}, {"item_id": "C", "title": "X (1980)"})
    assert get_column(catalogue, "year") == [1995, 2001, 1980]


def test_stored_column_keeps_its_spelling_and_type(catalogue, update_items):
    types = get_column_types(catalogue)
    update_items(
        {"item_id": "A", "Stock": "4.0", "MARGIN": 1, "brand": "Black|Decker", "genres": "Toys"},
        {"item_id": "B", "Stock": "NA", "brand": 7, "released": "2024-02-01T00:00:00"},
    )
    assert get_column_types(catalogue) == types
    assert get_column(catalogue, "stock") == [4, None]
    assert get_column(catalogue, "brand") == ["Black|Decker", "7"]
    assert get_column(catalogue, "genres") == [["Toys"], ["Tools"]]
    assert get_column(catalogue, "released") == ["2024-01-31", "2024-02-01"]


def test_value_incompatible_with_the_column_type_is_rejected(catalogue, update_items):
    for name, value, column_type in [
        ("stock", "out", "BIGINT"),
        ("stock", "007", "BIGINT"),
        ("stock", 10**30, "BIGINT"),
        ("margin", "1,234", "DOUBLE"),
        ("margin", "1e999", "DOUBLE"),
        ("released", "soon", "DATE"),
    ]:
        message = f"record 2: the value '{value}' does not fit the column '{name}' of type "
        with pytest.raises(recsql.RecsqlError, match=message + column_type):
            update_items({"item_id": "A", "brand": "X"}, {"item_id": "B", name: value})
    assert get_column(catalogue, "brand") == ["Acme", "Bosch"]


def test_skipped_row_affects_no_value_and_no_type(catalogue, caplog):
    content = "item_id,stock,margin,size\nA,5,0.1,1\nA,2.5,high,XL\nC,out,1,2"
    assert catalogue.load(items=write_file(content), skip_bad=True).described == 1
    assert "Skipped ratings.csv, line 3: the value 'high'" in caplog.text
    assert get_column(catalogue, "stock") == [5, 2]
    assert [get_column_types(catalogue)[name] for name in ("stock", "size")] == ["BIGINT", "BIGINT"]


def test_integer_and_date_columns_widen_to_double_and_timestamp(catalogue, update_items):
    update_items({"item_id": "A", "stock": 2.5, "released": "2024-03-01 10:30"})
    assert get_column(catalogue, "stock") == [2.5, 2]
    assert get_column(catalogue, "released") == ["2024-03-01 10:30:00", "2023-06-30 00:00:00"]


def test_integer_column_does_not_widen_if_double_loses_precision(db):
    add_items(db, {"item_id": "A", "code": 2**53 + 1})
    with pytest.raises(recsql.RecsqlError, match="does not fit"):
        add_items(db, {"item_id": "B", "code": 0.5})


def test_stored_column_parses_the_same_formats_as_a_new_column(catalogue):
    catalogue.load(items=write_file("id;margin;released\nA;1.234,5 €;31/12/2020\nB;1.299 €;45322"))
    assert get_column(catalogue, "margin") == [1234.5, 1299]
    assert get_column(catalogue, "released") == ["2020-12-31", "2024-01-31"]


@pytest.mark.usefixtures("skip_model_build")
def test_day_month_order_is_inferred_per_column(db):
    db.load(items=write_file("id,title,a,b\n1,A,31/01/2020,01/31/2020\n2,B,01/02/2020,01/02/2020"))
    assert get_column(db, "[a, b]")[1] == ["2020-02-01", "2020-01-02"]


@pytest.mark.parametrize(
    ("column_type", "valid_value", "expected", "invalid_value"),
    [
        ("BOOLEAN", True, True, "maybe"),
        ("DECIMAL(6,2)", "$19.99", 19.99, 19.999),
        ("INTEGER", 3, 3, 2**40),
        ("ENUM('NA', 'it''s')", "NA", "NA", "EU"),
        ("INTEGER[]", [1, 2], [1, 2], ["x"]),
    ],
)
def test_type_set_with_sql_is_kept(catalogue, column_type, valid_value, expected, invalid_value):
    catalogue.sql(f"ALTER TABLE items ADD COLUMN custom {column_type}")
    add_items(catalogue, {"item_id": "A", "custom": valid_value})
    with pytest.raises(recsql.RecsqlError, match="does not fit"):
        add_items(catalogue, {"item_id": "B", "custom": invalid_value})
    assert get_column_types(catalogue)["custom"] == column_type
    assert get_column(catalogue, "custom") == [expected, None]


def test_list_elements_are_stored_verbatim(catalogue):
    elements = ["a, b", "it's", 'say "x"', "back\\slash", "NULL", "[x]"]
    add_items(catalogue, {"item_id": "A", "genres": elements})
    assert get_column(catalogue, "genres")[0] == elements


def test_types_are_inferred_again_for_an_empty_column_and_a_replaced_catalogue(db):
    db.load(items=write_file("id,title,size\nA,T,"))
    db.load(items=write_file("id,size\nB,3"))
    assert get_column(db, "size") == [None, 3]
    db.load(items=write_file("id,title,size\nA,T,XL"), replace=True)
    assert get_column(db, "size") == ["XL"]


@pytest.mark.usefixtures("skip_model_build")
def test_new_column_has_one_type_for_all_files_of_a_directory(db):
    Path("parts").mkdir()
    write_file("id,title,size,price\nA,T (1990),38,$5", "parts/1.csv")
    write_file("id,title,size,price\nB,U (1991),XL,$6.50", "parts/2.csv")
    db.load(items="parts")
    assert get_column(db, "size") == ["38", "XL"]
    assert get_column(db, "price") == [5, 6.5]
    assert get_column(db, "year") == [1990, 1991]


def test_new_column_is_reported_with_a_similar_stored_name(catalogue, update_items, caplog):
    catalogue.load(items=write_file(CATALOGUE_CSV), replace=True)
    assert "Added the column" not in caplog.text
    update_items({"item_id": "A", "stok": 4})
    assert "Added the column 'stok'" in caplog.text
    assert "resembles the existing column 'stock'" in caplog.text


def test_tags_are_added_to_a_stored_column_of_any_spelling(db):
    db.load(items=write_file("id,title,Tags\nA,T,red|old\nB,U,blue"))
    db.load(tags=write_file("item,tag\nA,New\nC,x"))
    assert get_column(db, "Tags") == [["new", "old", "red"], ["blue"], ["x"]]


def test_stored_item_or_column_is_not_detected_as_a_total_row_or_tags(db):
    add_items(db, {"item_id": "Total", "title": "Total Eclipse", "keyword": "sun"})
    add_items(db, {"item_id": "Total", "keyword": "moon"})
    assert get_column(db, "keyword") == ["moon"]
