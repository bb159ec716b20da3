"""Export and import of the Parquet layout, without Spark."""

import shutil
import sys
from pathlib import Path

import duckdb
import pytest
from helpers import FILMS, make_random_ratings, make_ratings_frame, run_json_command, to_tuples

import recsql
from recsql.export import parquet_export, parquet_layout
from recsql.models import deviations


@pytest.mark.parametrize("pair_budget", [1000, 0])
def test_import_restores_an_export_without_recomputing_deviations(db, monkeypatch, pair_budget):
    db.config("pair_budget", pair_budget)
    db.load(make_ratings_frame(make_random_ratings(users=9, items=11, density=0.5)))
    monkeypatch.setattr(parquet_export, "_BATCH_CELLS", 40)
    db.export_parquet("out[1]", n=3)
    assert {path.name for path in Path("out[1]").iterdir()} == {
        *{*parquet_layout.RELATIONS} - {"events", "basket_weights", "leanings"},
        parquet_layout.SUCCESS_MARKER,
    }
    neighbours = duckdb.sql(
        "FROM 'out[[]1]/item_neighbours/*.parquet' WHERE item_id = 2 ORDER BY rank"
    ).df()
    assert list(neighbours.other_item_id.astype(str)) == list(db.similar(2, n=3).item_id)

    with recsql.connect("imported.duckdb") as imported_db:
        with monkeypatch.context() as patch:
            patch.delattr(deviations, "sum_pairs")
            imported_db.import_models("out[1]")
        assert imported_db.check().empty
        lists_query = "SELECT user_id, rank, item_id FROM recommendations"
        assert to_tuples(imported_db.sql(lists_query)) == to_tuples(
            db.recommend(all=True, n=3)[["user_id", "rank", "item_id"]]
        )


def test_export_and_import_overwrite_only_with_replace(cli, films):
    cli("export", "out", "--parquet")
    assert "--replace" in cli("export", "out", "--parquet", exit_code=1).stderr
    assert "not recsql's" in cli("export", ".", "--parquet", "--replace", exit_code=1).stderr
    cli("rate", "U4", "Batman", 1)
    assert "--replace" in cli("import", "out", exit_code=1).stderr
    cli("import", "out", "--replace")
    assert run_json_command(cli, "status")[0]["ratings"] == len(FILMS)


def test_hive_style_parent_directory_adds_no_column(cli):
    Path(directory := "item_id=7/dt=2026-01-01").mkdir(parents=True)
    duckdb.from_df(make_ratings_frame(FILMS)).write_parquet(f"{directory}/in.parquet")
    db_option = ("--db", f"{directory}/x.duckdb")
    cli("load", f"{directory}/in.parquet", *db_option)
    cli("train", *db_option)
    cli("export", f"{directory}/out", "--parquet", *db_option)
    cli("import", f"{directory}/out")
    assert run_json_command(cli, "predict", "U3", "Spiderman")[0]["prediction"] == pytest.approx(
        10 / 3
    )


def test_import_rejects_incomplete_or_inconsistent_output(cli, films):
    cli("export", "old", "--parquet")
    cli("rate", "U2", "Harry Potter", 1)
    cli("export", "new", "--parquet", "--only", "ratings")
    shutil.copytree("old/deviations", "new/deviations")
    assert "do not match its ratings" in cli("import", "new", "--replace", exit_code=1).stderr
    Path("old", parquet_layout.SUCCESS_MARKER).unlink()
    assert "not finished" in cli("import", "old", "--replace", exit_code=1).stderr


def test_spark_command_without_pyspark_names_the_extra_to_install(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyspark", None)
    monkeypatch.delitem(sys.modules, "recsql.spark", raising=False)
    assert ".[spark]" in cli("spark", "in", "out", exit_code=1).stderr
