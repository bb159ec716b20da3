"""Spark gives the same results as DuckDB. RECSQL_SPARK_MASTER selects the Spark master."""

import json
import os
import shutil
import socket
import subprocess
import sys
from datetime import datetime
from pathlib import Path

import duckdb
import pandas as pd
import pytest
from helpers import (
    FILMS,
    make_random_log,
    make_random_ratings,
    make_ratings_frame,
    read_stored_ratings,
    run_json_command,
)

import recsql
from recsql.export import parquet_layout

pytest.importorskip("pyspark", reason="Spark tests need pip install '.[spark]' and Java 17")
if not (shutil.which("java") or os.environ.get("JAVA_HOME")):
    pytest.skip("Spark tests need Java 17", allow_module_level=True)

from py4j.protocol import Py4JError

from recsql.spark import Models, job, models, run, skew

USER_IDS = ["a", "b", "007", "7", "1e5", "it's"]
ITEM_IDS = ["007", "7", "8", "9", "10", "0100"]
EDGE_CASE_RATINGS = {
    (USER_IDS[int(user)], ITEM_IDS[int(item)]): [0.1, 0.2, 0.3, -9.75, 0][rating - 1]
    for (user, item), rating in make_random_ratings(users=6, items=6, density=0.7).items()
} | {("flat", "7"): 0, ("flat", "8"): 0, ("mid", "7"): 0.1, ("mid", "8"): 0.2, ("mid", "9"): 0.3}
CASES = {
    "integer ids": (
        make_random_ratings(users=14, items=12, density=0.55),
        {"ridge_neighbours": 8, "second_hop": 1},
    ),
    "edge cases": (
        EDGE_CASE_RATINGS,
        {
            "similarity": "jaccard",
            "k": 2,
            "shrinkage": 0,
            "damping": 1,
            "peers": 3,
            "ranking": "peers",
        },
    ),
}


@pytest.fixture(scope="module")
def spark():
    with job.create_session(os.environ.get("RECSQL_SPARK_MASTER", "local[2]")) as session:
        session.conf.set("spark.sql.shuffle.partitions", 2)
        # On a few rows, compiling each stage takes longer than running it.
        session.conf.set("spark.sql.codegen.wholeStage", "false")
        yield session


def write_parquet(table, path):
    Path(path).parent.mkdir(exist_ok=True)
    duckdb.from_df(table).write_parquet(str(path))
    return str(Path(path).resolve())


@pytest.fixture(scope="module", params=CASES)
def backends(request, spark, tmp_path_factory):
    """A recsql file and Spark models of the same ratings and settings, with every key salted."""
    ratings, settings = CASES[request.param]
    directory = tmp_path_factory.mktemp("backends")
    spark_ratings = spark.read.parquet(
        write_parquet(make_ratings_frame(ratings), directory / "ratings.parquet")
    )
    with (
        pytest.MonkeyPatch.context() as patch,
        recsql.connect(directory / "same.duckdb") as db,
        Models(spark, spark_ratings, **settings) as spark_models,
    ):
        patch.setattr(skew, "ROWS_PER_SPLIT", 3)
        db.load(make_ratings_frame(ratings))
        for name, value in settings.items():
            db.config(name, value)
        yield db, spark_models


def assert_frames_equal(actual, expected):
    assert len(expected)
    pd.testing.assert_frame_equal(actual, expected, check_dtype=False, atol=1e-9, rtol=0)


def read_parquet(directory):
    return duckdb.sql(f"FROM '{directory}/*.parquet' ORDER BY ALL").df()


@pytest.mark.parametrize("method", models.METHODS)
def test_predictions_equal_those_of_duckdb(spark, backends, method):
    db, spark_models = backends
    pairs = db.sql("""
        FROM (SELECT user_id FROM ratings UNION SELECT 'unknown-user'),
            (SELECT item_id FROM ratings UNION SELECT '404')
        ORDER BY hash(user_id, item_id)
    """)
    actual = spark_models.predict(
        spark.read.parquet(write_parquet(pairs, "pairs.parquet")), method
    ).collect()
    expected = db.predict(pairs=pairs, method=method).drop(columns="title")
    assert_frames_equal(pd.DataFrame(actual, columns=expected.columns), expected)


@pytest.mark.parametrize("name", parquet_layout.resolve_relations((), models.validate_settings({})))
def test_relations_equal_those_of_a_parquet_export(backends, name):
    db, spark_models = backends
    if name == "item_weights" and db.config("ranking").value[0] == "peers":
        with pytest.raises(recsql.RecsqlError, match="item weights"):
            spark_models.relation(name)
        return
    db.export_parquet("from_duckdb", only=[name], n=5)
    spark_models.relation(name, n=5).write.parquet(str(Path("from_spark").resolve()))
    assert_frames_equal(read_parquet("from_spark"), read_parquet(f"from_duckdb/{name}"))


def test_event_log_gives_the_same_relations_as_duckdb(spark, db, tmp_path):
    log = pd.DataFrame(make_random_log(0, users=60, events=900))
    anonymous_event = log[:1].assign(user_id="NA", event="view", quantity=1.0)
    files = [
        write_parquet(part, f"in/{index}.parquet")
        for index, part in enumerate((log, log[:99], anonymous_event))
    ]
    only = ["events", "leanings", "item_weights", "basket_weights", "recommendations"]
    run(spark, tmp_path / "in", tmp_path / "out", implicit=True, only=only, repeats=True)
    db.config("repeats", True)
    db.load(*files, implicit=True)
    db.export_parquet("from_duckdb", only=only)
    for name in only:
        assert_frames_equal(read_parquet(f"out/{name}"), read_parquet(f"from_duckdb/{name}"))


def test_directory_gives_the_rows_that_load_stores(spark, db, tmp_path):
    for path, item, rating in [
        ("user_id=007/part-9", "x", "1"),
        ("user_id=007/part-10", "x", "2,5"),
        ("user_id=7/part-1", "x", "3"),
        ("user_id=7/nested/deeper/part-1", "\u00a0y ", "4"),
        ("user_id=a%2Fb c/part-1", "y", "5"),
        ("user_id=7/part-2", "#N/A", "1"),
        ("user_id=7/part-3", "z", "0_3"),
        ("user_id=7/part-4", "z", "3d"),
    ]:
        input_path = Path("item_id=1/in", f"{path}.parquet")
        input_path.parent.mkdir(parents=True, exist_ok=True)
        write_parquet(pd.DataFrame({"item_id": [item], "rating": [rating]}), input_path)
    run(spark, tmp_path / "item_id=1/in", tmp_path / "out", only=["ratings"], skip_bad=True)
    db.load("item_id=1/in", skip_bad=True)
    spark_ratings = {
        (user, item): rating for user, item, rating, _ in read_parquet("out/ratings").to_numpy()
    }
    expected = {("007", "x"): 2.5, ("7", "x"): 3, ("7", "y"): 4, ("a/b c", "y"): 5}
    assert spark_ratings == read_stored_ratings(db) == expected
    Path("item_id=1/in/_delta_log").mkdir()
    with pytest.raises(recsql.RecsqlError, match="is a Delta table"):
        run(spark, tmp_path / "item_id=1/in", tmp_path / "other")


def test_binary_ids_stay_distinct_and_rounded_ids_are_bad_rows(spark, db, tmp_path):
    ids = {"user_id": [b"\xff", b"\xfe", b"\x01", b"a", b"b"], "item_id": [1, 1, 1, 1, 2.0**53]}
    input_path = write_parquet(pd.DataFrame(ids | {"rating": 1}), "ids.parquet")
    run(spark, input_path, tmp_path / "out", only=["ratings"], skip_bad=True)
    db.load(input_path, skip_bad=True)
    spark_users = {*read_parquet("out/ratings").user_id}
    assert (
        spark_users
        == {user for user, _ in read_stored_ratings(db)}
        == {"0xff", "0xfe", "0x01", "a"}
    )


def test_salting_splits_a_hot_key_and_preserves_the_join_size(spark, monkeypatch):
    monkeypatch.setattr(skew, "ROWS_PER_SPLIT", 10)
    interactions = spark.range(103).selectExpr("least(id div 100, 1) AS user", "id AS item")
    left, right = skew.add_salt(interactions, "user", interactions, "user")
    partition_sizes = left.join(right, ["user", "_salt"]).groupBy("user", "_salt").count().collect()
    assert sum(row["count"] for row in partition_sizes) == 100 * 100 + 3 * 3
    assert max(row["count"] for row in partition_sizes) < 100 * 100 / 4


def test_deviations_join_is_salted(backends):
    plan = backends[1].relation("deviations")._jdf.queryExecution().optimizedPlan().toString()
    assert "_salt" in plan


def test_duplicate_ratings_resolve_by_time_then_file_name_then_row(spark, db, tmp_path):
    columns = ["user_id", "item_id", "rating", "rated_at"]
    first_rows = [
        (" a", "x", 1, None),
        ("a", "y", 1, 200),
        ("a", "z", 1, 5),
        ("a", "z", 2, 5),
        ("b", "x", None, 1),
    ]
    second_rows = [("a", "x", 3, None), ("a", "y", 3, 100)]
    files = [
        write_parquet(
            pd.DataFrame(part, columns=columns).astype({"rating": float}), f"in/{index}.parquet"
        )
        for index, part in enumerate((first_rows, second_rows))
    ]
    run(spark, tmp_path / "in", tmp_path / "out", only=["ratings"])
    db.load(*files)
    actual = {
        (user, item): rating for user, item, rating, _ in read_parquet("out/ratings").to_numpy()
    }
    assert actual == read_stored_ratings(db) == {("a", "x"): 3, ("a", "y"): 1, ("a", "z"): 2}


# SQL for the time column of one file each. `load` and Spark must store equal times from it.
TIME_COLUMNS = {
    "unix": "[5, 2024, -86400, 1706713200, 1706713200123, 1706713200123456, 1706713200123456789]",
    "compact": "[20240301, 2024013112, 202403100230, 20240310023000, 20240230, 20991231, NULL]",
    "counters": "[10000000, 20240301, 30000000, 2000, 100]",
    "years": "[2024, 202401, 240131, 31012024, 0]",
    "days": "[45322.625, 45323.1]::DOUBLE[]",
    "fractions": "[1706713200.1234567, 0.0000005, 20240301, 'nan', 'inf', 1e30]::DOUBLE[]",
    "text": """[
        '20240301', ' 1706713200,5 ', '2024-03-10', '2024-3-1', '2024-03-10 02:30',
        '2024-03-10T02:30:00.123456789', '2024-01-31T15:00:00Z', '2024-01-31 15:00:00 UTC',
        '2024-01-31T17:00:00+02:00', '2024-01-31 17:00:00.5 -0330', '2024-01-31 17:00:00-03',
        '2024-01-31 17:00:00-00:30', '1500-01-01', '2024', '2024-01', '15:00', 'T15:00', 'now',
        '1706713200d', '2024-01-31 15', '2024-02-30', '9999-12-31', '2024-01-31+02', ''
    ]""",
    "dates": "['2024-03-10', '1500-01-01', '9999-12-31']::DATE[]",
    # In New York, the first time does not exist, and the next two (UTC) have one local time.
    **{
        sql_type: f"""[
            '2024-03-10 02:30:00', '2023-11-05 05:30:00', '2023-11-05 06:30:00.123456789',
            '1970-01-01 00:00:05', '1960-01-01 00:00:00.5', '2200-01-01', NULL
        ]::{sql_type}[]"""
        for sql_type in ("TIMESTAMP", "TIMESTAMPTZ", "TIMESTAMP_NS")
    },
}


def write_timed_ratings(times, path, item="x"):
    Path(path).parent.mkdir(exist_ok=True)
    duckdb.sql(f"""
        SELECT generate_subscripts(times, 1) AS user_id, '{item}' AS item_id, 1 AS rating,
            unnest(times) AS rated_at
        FROM (SELECT {times} AS times)
    """).write_parquet(path)
    return str(Path(path).resolve())


def read_times_from_spark(spark, source, output_directory):
    run(spark, source, output_directory, only=["ratings"], skip_bad=True)
    pattern = f"{output_directory}/ratings/*.parquet"
    query = f"SELECT user_id, item_id, rated_at FROM '{pattern}' ORDER BY ALL"
    return duckdb.sql(query).fetchall()


def read_times_from_load(db, *files):
    db.load(*files, skip_bad=True)
    rows = db.sql("SELECT user_id, item_id, rated_at::VARCHAR AS t FROM ratings ORDER BY ALL")
    return [
        (user, item, None if pd.isna(time) else datetime.fromisoformat(time))
        for user, item, time in rows.to_numpy()
    ]


@pytest.fixture
def new_york_session(spark):
    """The session in New York's time zone. Asserts that the test leaves its config unchanged."""
    spark.conf.set("spark.sql.session.timeZone", "America/New_York")
    initial_config = spark.conf.getAll
    yield spark
    final_config = spark.conf.getAll
    spark.conf.set("spark.sql.session.timeZone", "UTC")
    assert final_config == initial_config


@pytest.mark.parametrize("name", TIME_COLUMNS)
def test_times_equal_those_of_load_in_a_non_utc_session(new_york_session, db, tmp_path, name):
    input_path = write_timed_ratings(TIME_COLUMNS[name], "times.parquet")
    spark_times = read_times_from_spark(new_york_session, input_path, tmp_path / "out")
    assert spark_times == read_times_from_load(db, input_path)


def test_time_format_is_inferred_per_file(new_york_session, db, tmp_path):
    files = [
        write_timed_ratings(TIME_COLUMNS[name], f"in/{name}.parquet", name)
        for name in ("days", "fractions")
    ]
    spark_times = read_times_from_spark(new_york_session, tmp_path / "in", tmp_path / "out")
    assert spark_times == read_times_from_load(db, *files)


def test_data_frame_timestamps_are_stored_as_utc(new_york_session, tmp_path):
    ratings = new_york_session.sql(
        "SELECT 'a' AS user, 'x' AS item, 1 AS rating, TIMESTAMP '2024-01-31 10:00:00' AS time"
    )
    actual = read_times_from_spark(new_york_session, ratings, tmp_path / "out")
    assert actual == [("a", "x", datetime(2024, 1, 31, 15))]


@pytest.mark.parametrize(
    ("times", "expected_message"),
    [
        ("[2024]", "'2024' is only a year or a month; .* drop the column"),
        ("['2200-01-01'::TIMESTAMP_NS]", "'2200-01-01 00:00:00' is more than two days"),
        ("['31/01/2024']", "'31/01/2024' is not a date"),
        ("[1706713200::FLOAT]", "'about 1706713216' is not a date"),
    ],
)
def test_unparseable_time_is_a_bad_row(new_york_session, tmp_path, times, expected_message):
    with pytest.raises(recsql.RecsqlError, match=f"row 1: the time {expected_message}"):
        run(new_york_session, write_timed_ratings(times, "times.parquet"), tmp_path / "out")


def test_mixing_nanosecond_timestamps_and_numbers_across_files_is_rejected(
    new_york_session, tmp_path
):
    write_timed_ratings(TIME_COLUMNS["TIMESTAMP_NS"], "in put/1.parquet")
    write_timed_ratings(TIME_COLUMNS["unix"], "in put/2.parquet")
    with pytest.raises(recsql.RecsqlError, match="in some files and numbers in others"):
        run(new_york_session, tmp_path / "in put", tmp_path / "out")


def test_spark_errors_are_translated_with_a_nonempty_message(spark):
    with pytest.raises(recsql.RecsqlError, match="Syntax error"), job._translate_spark_errors():
        spark.sql("SELECT FROM FROM (")
    with (
        pytest.raises(recsql.RecsqlError, match="failed: Py4JError"),
        job._translate_spark_errors(),
    ):
        raise Py4JError("")


# Prints SPARK_LOCAL_IP at the point of session creation and exits, so no master is contacted.
PRINT_BIND_ADDRESS_SCRIPT = """
import os, sys
from pyspark.sql import SparkSession
from recsql.spark import job

SparkSession.Builder.getOrCreate = lambda _: sys.exit(print(os.environ.get("SPARK_LOCAL_IP")))
job.create_session(None).__enter__()
"""


@pytest.mark.parametrize(
    ("config_source", "value", "expected_address"),
    [
        ("spark-defaults.conf", "", "127.0.0.1"),
        ("spark-defaults.conf", "spark.master local-cluster[1,1,1024]", "127.0.0.1"),
        ("spark-defaults.conf", "spark.master {cluster}", "None"),
        ("MASTER", "{cluster}", "None"),
        ("PYSPARK_SUBMIT_ARGS", "--master {cluster} pyspark-shell", "None"),
    ],
)
def test_only_a_local_master_binds_to_loopback(
    tmp_path, monkeypatch, config_source, value, expected_address
):
    for name in ("SPARK_LOCAL_IP", "MASTER", "PYSPARK_SUBMIT_ARGS"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("SPARK_CONF_DIR", str(tmp_path))
    with socket.create_server(("127.0.0.1", 0)) as mock_master:
        value = value.format(cluster=f"spark://127.0.0.1:{mock_master.getsockname()[1]}")
        if config_source.endswith(".conf"):
            Path(config_source).write_text(value)
        else:
            monkeypatch.setenv(config_source, value)
        command = [sys.executable, "-c", PRINT_BIND_ADDRESS_SCRIPT]
        stdout = subprocess.check_output(command, text=True, timeout=120)
    assert stdout.strip() == expected_address


@pytest.mark.parametrize(
    ("row", "expected_message"),
    [
        (("b", "x", float("inf")), "row 2: the rating 'Infinity'"),
        ((None, "x", 1), "row 2: the user id"),
        (("b", "x", 6), "outside the scale"),
    ],
)
def test_bad_row_leaves_no_output_unless_skip_bad_is_set(spark, tmp_path, row, expected_message):
    input_path = write_parquet(
        pd.DataFrame([("a", "x", 1.0), row], columns=["user_id", "item_id", "rating"]),
        "bad.parquet",
    )
    with pytest.raises(recsql.RecsqlError, match=expected_message):
        run(spark, input_path, tmp_path / "out", scale=(1, 5))
    assert [path.name for path in tmp_path.iterdir()] == ["bad.parquet"]
    run(spark, input_path, tmp_path / "out", scale=(1, 5), skip_bad=True, only=["global_mean"])
    assert list(read_parquet("out/global_mean").mu) == [1]


def test_output_is_overwritten_only_with_replace_and_can_be_imported(spark, cli, tmp_path):
    input_path = write_parquet(make_ratings_frame(FILMS), "films.parquet")
    output_directory = tmp_path / "out"
    view_count = len(spark.catalog.listTables())
    run(spark, input_path, output_directory, only=["global_mean"])
    with pytest.raises(recsql.RecsqlError, match="`replace=True`"):
        run(spark, input_path, output_directory)
    with pytest.raises(recsql.RecsqlError, match="not recsql's output"):
        run(spark, input_path, tmp_path, replace=True)
    with pytest.raises(recsql.RecsqlError, match="nowhere"):
        run(spark, tmp_path / "nowhere", output_directory, replace=True)
    assert (output_directory / "global_mean").is_dir()
    run(spark, input_path, output_directory, pairs=input_path, replace=True)
    assert len(read_parquet("out/predictions")) == len(FILMS)
    assert len(spark.catalog.listTables()) == view_count

    cli("import", output_directory)
    cli("check")
    prediction_rows = run_json_command(cli, "predict", "U3", "Spiderman")
    assert prediction_rows[0]["prediction"] == pytest.approx(10 / 3)
    list_rows = run_json_command(cli, "sql", "FROM recommendations WHERE user_id = 'U3'")
    assert list_rows[0]["item_id"] == "Spiderman"


def test_local_cluster_starts_separate_executors(spark):
    master = spark.sparkContext.master
    if not master.startswith("local-cluster"):
        pytest.skip("RECSQL_SPARK_MASTER is not a local-cluster")
    executor_count = json.loads(master.removeprefix("local-cluster"))[0]
    # The memory status also lists the driver.
    assert spark.sparkContext._jsc.sc().getExecutorMemoryStatus().size() == executor_count + 1
