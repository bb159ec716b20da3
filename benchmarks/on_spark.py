"""Time and shuffle bytes of each relation on Spark, and DuckDB's time to load and export it."""

import itertools
import json
import multiprocessing
import os
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import duckdb
import harness

import recsql
from recsql.export import parquet_layout
from recsql.spark import Models, job, models, parquet_source


def read_shuffle_bytes(log_directory):
    """Yield (finish time, shuffle bytes written) for every task in Spark's event log."""
    for path in Path(log_directory).rglob("events_*"):
        for event in map(json.loads, path.read_text().splitlines()):
            if event["Event"] == "SparkListenerTaskEnd" and "Task Metrics" in event:
                byte_count = event["Task Metrics"]["Shuffle Write Metrics"]["Shuffle Bytes Written"]
                yield event["Task Info"]["Finish Time"] / 1000, byte_count


def measure_spark(source, directory, relations, options):
    settings = {
        "spark.driver.memory": options.memory,
        "spark.sql.shuffle.partitions": options.partitions,
        "spark.eventLog.enabled": "true",
        "spark.eventLog.compress": "false",
        "spark.eventLog.dir": (log_directory := directory.parent / "events"),
    }
    log_directory.mkdir(exist_ok=True)
    arguments = " ".join(f"--conf {name}={value}" for name, value in settings.items())
    os.environ["PYSPARK_SUBMIT_ARGS"] = f"{arguments} pyspark-shell"
    timestamps = [time.time()]
    with (
        job.create_session(options.master) as spark,
        parquet_source.open_parquet(spark, source) as frame,
        Models(spark, frame) as spark_models,
    ):
        timestamps.append(time.time())
        for name in relations:
            spark_models.relation(name).write.parquet(str(directory / "spark" / name))
            timestamps.append(time.time())
    tasks = list(read_shuffle_bytes(log_directory))
    return [
        {
            "Spark s": end - start,
            "shuffle MB": sum(size for finish, size in tasks if start <= finish < end) / 1e6,
        }
        for start, end in itertools.pairwise(timestamps)
    ]


def measure_duckdb(source, directory, relations):
    with recsql.connect(directory / "all.duckdb") as db:
        # Spark fits the item weights only for a relation that needs them.
        if not {"item_weights", "recommendations"} & {*relations}:
            db.config("ranking", "popularity")
        yield harness.measure_seconds(db.load, source)
        for name in relations:
            yield harness.measure_seconds(db.export_parquet, directory / name, only=[name])


def run_benchmark(source, parent_directory, relations, options):
    with tempfile.TemporaryDirectory(dir=parent_directory) as name:
        # Use a new process: in this one, the JVM would be warm from the previous run.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
            spark_results = executor.submit(
                measure_spark, source, Path(name), relations, options
            ).result()
        duckdb_seconds = list(measure_duckdb(source, Path(name), relations))
    for step, row, seconds in zip(
        ["start and load", *relations], spark_results, duckdb_seconds, strict=True
    ):
        yield step, row | {"DuckDB s": seconds}
    yield "all", {"speedup": sum(row["Spark s"] for row in spark_results) / sum(duckdb_seconds)}


if __name__ == "__main__":
    parser = harness.create_parser(__doc__, parquet_layout.RELATIONS, runs=3)
    parser.add_argument("--master", default="local[*]")
    parser.add_argument("--memory", default="8g")
    parser.add_argument("--partitions", default=16)
    options = parser.parse_args()
    relations = parquet_layout.resolve_relations(options.only or (), models.validate_settings({}))
    with harness.open_workspace(options.ratings) as (directory, ratings):
        duckdb.from_df(ratings).write_parquet(source := str(directory / "ratings.parquet"))
        harness.print_report(
            partial(run_benchmark, source, directory, relations, options), options.runs
        )
