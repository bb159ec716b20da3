"""`export --parquet --replace` and `import` delete no data that the user did not select."""

import shutil
from pathlib import Path

import pandas as pd
import pytest
from helpers import run_external_sql

import recsql
from recsql.export import parquet_export

INSERT_RATING = "INSERT INTO ratings VALUES ('a', 'x', 3, NULL)"
SPARK_PART_NAME = "part-00000-0b0e7c1e-53f5-4f0c-9d55-0c3a4e0d8a11-c000.snappy.parquet"


@pytest.fixture
def exported_db(films):
    with recsql.connect() as db:
        db.export_parquet("out", only=["ratings"])
        yield db


def create_files(*names):
    for name in names:
        Path("out", name).parent.mkdir(exist_ok=True, parents=True)
        Path("out", name).touch()


def test_replace_is_rejected_and_lists_unrecognized_files(exported_db):
    names = ["notes.txt", "mine/a.csv", "ratings/edited.parquet", "ratings/old/part-00000.parquet"]
    create_files(*names)
    Path("out/events").symlink_to("ratings")
    expected = "events@, mine/, notes.txt, ratings/edited.parquet, ratings/old/"
    with pytest.raises(recsql.RecsqlError, match=expected):
        exported_db.export_parquet("out", only=["ratings"], replace=True)
    assert all(Path("out", name).exists() for name in names)


def test_replace_keeps_a_file_added_during_the_export(exported_db, monkeypatch):
    list_parts = parquet_export._iterate_part_queries
    monkeypatch.setattr(
        parquet_export,
        "_iterate_part_queries",
        lambda *args: create_files("late") or list_parts(*args),
    )
    with pytest.raises(recsql.RecsqlError, match="late"):
        exported_db.export_parquet("out", only=["ratings"], replace=True)
    assert Path("out/late").exists()


def test_replace_deletes_spark_part_and_marker_files(exported_db):
    spark_names = [
        SPARK_PART_NAME,
        f".{SPARK_PART_NAME}.crc",
        "_SUCCESS",
        "._SUCCESS.crc",
        ".DS_Store",
    ]
    create_files("._RECSQL_SUCCESS.crc", *(f"predictions/{name}" for name in spark_names))
    exported_db.export_parquet("out", only=["ratings"], replace=True)
    assert not Path("out/predictions").exists()


def test_import_does_not_overwrite_events_with_zero_strength(exported_db, db):
    db.load(pd.DataFrame({"user": ["a"], "item": ["x"], "event": ["impression"]}), implicit=True)
    with pytest.raises(recsql.RecsqlError, match="already has events"):
        db.import_models("out")
    assert len(db.sql("FROM events")) == 1


def test_import_does_not_overwrite_ratings_pending_a_refresh(exported_db, templates):
    run_external_sql(path := shutil.copy(templates / "empty.duckdb", "stale.duckdb"), INSERT_RATING)
    with recsql.connect(path) as db, pytest.raises(recsql.RecsqlError, match="already has ratings"):
        db.import_models("out")
