"""Loading from databases, directories, archives and the data frames of other libraries."""

import bz2
import lzma
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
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
from recsql.ingest.formats.compression import zstd

CSV = make_ratings_frame(FILMS).to_csv(index=False).encode()
INTEGER_ID_COLUMNS = {"user_id": [1, 1, 2], "item_id": [7, 8, 7], "rating": [5.0, 3.0, 4.0]}
FRAME_CONSTRUCTORS = [
    pd.DataFrame,
    pl.DataFrame,
    pl.LazyFrame,
    pa.table,
    lambda data: duckdb.connect().from_df(pd.DataFrame(data)),
]


def create_duckdb_source(path):
    with duckdb.connect(path) as connection:
        connection.from_df(make_ratings_frame(FILMS)).create("orders")
        connection.execute("CREATE TABLE products AS SELECT 'Batman' AS sku, 'The Bat' AS name")


def create_sqlite_source(path):
    with closing(sqlite3.connect(path)) as connection:
        make_ratings_frame(FILMS).to_sql("orders", connection, index=False)
        connection.executescript(
            "CREATE TABLE products AS SELECT 'Batman' AS sku, 'The Bat' AS name"
        )


@pytest.mark.parametrize("create_source", [create_duckdb_source, create_sqlite_source])
def test_source_database_is_read_and_never_modified(cli, create_source):
    create_source("shop.db")
    original_bytes = Path("shop.db").read_bytes()
    assert "orders, products" in cli("load", "shop.db", exit_code=1).stderr
    assert "orders, products" in cli("load", "shop.db", "--table", "order", exit_code=1).stderr
    user_query = "SELECT * FROM orders WHERE user_id = 'U2'"
    assert "2 ratings" in cli("load", "shop.db", "--query", user_query).stderr
    assert "7 ratings" in cli("load", "shop.db", "--table", "Orders").stderr
    cli("load", "--items", "shop.db", "--table", "products")
    assert run_json_command(cli, "predict", "U1", "Batman")[0]["title"] == "The Bat"
    with recsql.connect() as db:
        for query in ("DELETE FROM orders RETURNING *", "ATTACH 'new.db' AS new"):
            with pytest.raises(recsql.RecsqlError):
                db.load("shop.db", query=query)
    assert Path("shop.db").read_bytes() == original_bytes
    assert sorted(path.name for path in Path().iterdir()) == ["recsql.duckdb", "shop.db"]


@pytest.mark.parametrize("name", ["user_id=7/parts", "user_id=7/parts/", "user_id=7/parts/*/*"])
@pytest.mark.parametrize("file_format", ["parquet", "csv", "json"])
@pytest.mark.usefixtures("skip_model_build")
def test_hive_partitioned_directory_is_one_source(db, file_format, name):
    for item, part in make_ratings_frame(FILMS).groupby("item_id"):
        (directory := Path(f"user_id=7/parts/item_id={item}")).mkdir(parents=True)
        duckdb.connect().register("part", part.drop(columns="item_id")).execute(
            f"COPY part TO '{directory}/data_0.{file_format}' (FORMAT {file_format})"
        )
    write_file("", "user_id=7/parts/_SUCCESS")
    write_file("\0", "user_id=7/parts/item_id=Batman/.data_0.crc")
    db.load(name)
    assert read_stored_ratings(db) == FILMS


def test_later_part_file_takes_precedence_and_an_empty_one_is_accepted(db):
    Path("parts").mkdir()
    for part_number, body in ((9, "a,x,1"), (10, "a,x,2"), (11, "")):
        write_file(f"user,item,rating\n{body}", f"parts/part-{part_number}.csv")
    db.load("parts")
    assert read_stored_ratings(db) == {("a", "x"): 2}
    with pytest.raises(recsql.RecsqlError, match="no files"):
        db.load("parts/*.tsv")


@pytest.mark.parametrize("compress", [bz2.compress, lzma.compress, zstd.compress])
def test_compressed_file_is_read_and_a_truncated_one_is_rejected(db, compress):
    db.load(write_file(compress(CSV[:40]) + compress(CSV[40:])))
    assert read_stored_ratings(db) == FILMS
    with pytest.raises(recsql.RecsqlError, match="damaged"):
        db.load(write_file(compress(CSV * 9)[:-5]))


def test_zip_must_contain_exactly_one_data_file(db):
    with zipfile.ZipFile("x.zip", "w") as archive:
        for name in ("data/ratings.csv", "data/README.txt", "__MACOSX/data/._ratings.csv"):
            archive.writestr(name, CSV)
    db.load("x.zip")
    assert read_stored_ratings(db) == FILMS
    with zipfile.ZipFile("x.zip", "a") as archive:
        archive.writestr("tags.csv", CSV)
    with pytest.raises(recsql.RecsqlError, match=r"data/ratings\.csv, tags\.csv"):
        db.load("x.zip")


@pytest.mark.parametrize("make_frame", FRAME_CONSTRUCTORS)
def test_each_frame_type_loads_and_results_merge_with_the_input(db, make_frame):
    db.load(
        make_frame(INTEGER_ID_COLUMNS),
        items=make_frame({"id": [7, 8], "title": ["A", "B"], "moods": [["x"], []]}),
    )
    assert list(db.sql("FROM items").moods[0]) == ["x"]
    pairs = {"id": [10, 11], "user_id": [2, 1], "item_id": [8, 7]}
    predictions = db.predict(pairs=make_frame(pairs), keep="id")
    assert list(pd.DataFrame(pairs).merge(predictions, on=list(pairs)).prediction) == [2, 5]
    lists = db.recommend(users=make_frame({"user_id": [2]}))
    assert list(pd.DataFrame(pairs).merge(lists, on="user_id").title) == ["B"]


@pytest.mark.usefixtures("skip_model_build")
def test_unused_columns_of_unsupported_types_are_ignored(db):
    unsupported_columns = {
        "month": pd.period_range("2024-01", periods=3, freq="M"),
        "bin": pd.cut([1, 2, 3], 2),
        "root": [1j, 2, 3],
        "half": np.ones(3, "float16"),
        "wait": pd.to_timedelta([1, 2, 3], "s"),
        "sparse": pd.arrays.SparseArray([0, 0, 1]),
        "mixed": [b"\xff", {"a": [1]}, np.zeros((2, 2))],
    }
    assert (
        db.load(
            pd.DataFrame(INTEGER_ID_COLUMNS | unsupported_columns).astype({"user_id": "category"})
        ).added
        == 3
    )
    assert read_stored_ratings(db)["1", "7"] == 5
    for frame in (
        pl.DataFrame(INTEGER_ID_COLUMNS | {"odd": pl.Series([object()] * 3, dtype=pl.Object)}),
        pa.table(INTEGER_ID_COLUMNS | {"half": unsupported_columns["half"]}),
    ):
        assert db.load(frame, replace=True).added == 3


def test_blob_decimal_and_array_columns_are_converted(db):
    duckdb.sql(
        "SELECT encode('é') AS user, 196::DECIMAL(38, 10) AS item, 4 AS rating, '\\xff'::BLOB"
    ).write_parquet("x.parquet")
    db.load("x.parquet", items=pd.DataFrame({"id": [196], "moods": [np.array(["a", "b, c"])]}))
    assert read_stored_ratings(db) == {("é", "196"): 4}
    assert list(db.sql("FROM items").moods[0]) == ["a", "b, c"]


def test_keep_copies_input_columns_to_the_predictions(cli, films):
    pairs = write_file("Row Id,user,item\n007,U3,Spiderman\n8,U2,Batman")
    rows = run_json_command(cli, "predict", "--pairs", pairs, "--keep", "Row Id")
    assert [row["Row Id"] for row in rows] == ["007", "8"]
    with recsql.connect(films) as db:
        db.sql("""CREATE TEMP TABLE t AS SELECT *, rating * 2 AS "a""b" FROM ratings""")
        predictions = db.sql("""FROM predict_pairs('t', keep := ['a"b', 'rating'])""")
        assert to_tuples(predictions[['a"b', "rating"]]) == [
            (2 * rating, rating) for rating in FILMS.values()
        ]


def test_sql_binds_positional_and_named_parameters(db):
    db.sql("INSERT INTO ratings VALUES (?, ?, ?, NULL)", ["it's", "x", np.int64(4)])
    assert db.sql("FROM predict($user, 'x')", {"user": "it's"}).prediction[0] == 4


@pytest.mark.usefixtures("skip_model_build")
def test_text_file_in_a_directory_may_start_with_the_parquet_magic_bytes(db):
    Path("parts").mkdir()
    write_file("PAR1,x,4\nPAR2,x,5", "parts/one.csv")
    assert db.load("parts").added == 2
