"""Times each command through each interface on several data sets, and prints the worst ratio first.

The baseline is the fastest other library that does the same job or, if there is none, one scan of
the ratings or one copy of the file. For the command line, the baseline also includes starting
Python and importing DuckDB. `tune` is omitted, since its duration is an option, and on_spark.py
times `spark`.
"""

import argparse
import shutil
import statistics
import sys
import tempfile
import urllib.request
from functools import cached_property, partial
from pathlib import Path

import baselines
import duckdb
import harness
import jobs
import numpy as np
import surprise
import synthetic
from harness import RECSQL_COMMAND, measure_command, measure_median_seconds, measure_seconds

import recsql

# (row count, item count, rows per user, variant). A variant is "text" ids, "events" or "".
DATASETS = {
    "example": None,
    "100k-few-items": (100_000, 200, 10, ""),
    "100k-few-users": (100_000, 10_000, 1_000, ""),
    "100k-text": (100_000, 2_000, 100, "text"),
    "100k-events": (100_000, 2_000, 30, "events"),
    "1m": (1_000_000, 5_000, 100, ""),
    "1m-few-items": (1_000_000, 200, 10, "text"),
    "10m": (10_000_000, 50_000, 100, ""),
}
MAX_SLOPE_ONE_ITEMS = 10_000  # Surprise keeps two dense item-by-item matrices
QUERY_COUNT = 7


class Dataset:
    """One data set, loaded once, and typical (user, unseen item, seen item) queries on it."""

    def __init__(self, name, directory):
        self.name, self.directory, self.path = name, directory, directory / "all.duckdb"
        rows = generate_source(name)
        self.is_implicit = "rating" not in rows
        rows.to_csv(directory / "source.csv", index=False)
        with recsql.connect(self.path) as db:
            db.load(directory / "source.csv", implicit=self.is_implicit)
            self.ratings = db.sql("SELECT user_id, item_id, rating FROM ratings")
        self.pairs = self.ratings.sample(min(len(rows) // 5, 200_000), random_state=0)
        self.pairs.to_csv(directory / "pairs.csv", index=False)
        counts = self.ratings.user_id.value_counts()
        users = counts.index[len(counts) // 2 :][:QUERY_COUNT]
        self.queries = [self.create_query(user, index) for index, user in enumerate(users)]

    def create_query(self, user, index):
        seen_items = self.ratings.item_id[self.ratings.user_id == user]
        return (
            user,
            self.pairs.item_id[~self.pairs.item_id.isin(seen_items)].iloc[index],
            seen_items.iloc[0],
        )

    def create_job_groups(self):
        """Return a group of instances for each job: one per query, or only one if it is slow."""
        jobs_by_query = (
            jobs.create_jobs(*query, self.directory, self.is_implicit) for query in self.queries
        )
        selected_groups = (
            group
            for group in zip(*jobs_by_query, strict=True)
            if not {group[0].command, group[0].name} & {*options.skip}
        )
        return [group if group[0].is_fast else group[:1] for group in selected_groups]

    def prepare_database(self, job):
        return shutil.copy(self.path, self.path.with_stem("copy")) if job.writes else self.path


class BaselineTimes:
    """The seconds that each baseline takes, measured on first access."""

    def __init__(self, dataset):
        self.dataset, self.times = dataset, {}

    def __getitem__(self, name):
        timers = {
            "ALS's": self.measure_als,
            "SVD's": self.measure_svd,
            "Slope": self.measure_slope_one,
            "a": self.measure_lower_bounds,
        }
        if name not in self.times:
            self.times |= {name: None} | timers[name.split()[0]]()
        return self.times[name]

    @cached_property
    def trainset(self):
        return baselines.build_trainset(self.dataset.ratings)

    def measure_lower_bounds(self):
        (copy_path := self.dataset.directory / "baseline.duckdb").unlink(missing_ok=True)
        table = "events" if self.dataset.is_implicit else "ratings"
        scan = f"SELECT sum(hash(user_id, item_id)) FROM source.{table}"
        startup_times = [
            measure_command(sys.executable, "-c", "import duckdb")[0] for _ in range(5)
        ]
        with duckdb.connect() as client:
            client.execute(f"ATTACH '{self.dataset.path}' AS source (READ_ONLY)")
            client.execute(f"ATTACH '{copy_path}' AS target")
            return {
                "a start": statistics.median(startup_times),
                jobs.SCAN: measure_median_seconds(client.execute, [[scan]] * QUERY_COUNT),
                jobs.COPY: measure_seconds(
                    client.execute, "COPY FROM DATABASE source TO target; CHECKPOINT target"
                ),
            }

    def measure_als(self):
        matrix, users, items = baselines.build_sparse_matrix(self.dataset.ratings)
        als = baselines.create_als(factors=64)
        rows = [(row := users.get_loc(user), matrix[row]) for user, *_ in self.dataset.queries]
        columns = [[items.get_loc(item)] for _, item, _ in self.dataset.queries]
        with baselines.limit_blas_threads():
            return {
                "ALS's fit": measure_seconds(als.fit, matrix, show_progress=False),
                "ALS's list": measure_median_seconds(als.recommend, rows),
                "ALS's new user": measure_median_seconds(
                    partial(als.recommend, recalculate_user=True), rows
                ),
                "ALS's lists": measure_seconds(als.recommend, np.arange(len(users)), matrix),
                "ALS's similar": measure_median_seconds(als.similar_items, columns),
                "ALS's similar, for all": measure_seconds(als.similar_items, np.arange(len(items))),
            }

    def measure_svd(self):
        return {"SVD's fit": measure_seconds(surprise.SVD().fit, self.trainset)}

    def measure_slope_one(self):
        if self.dataset.ratings.item_id.nunique() > MAX_SLOPE_ONE_ITEMS:
            return {}
        model, query_pairs = surprise.SlopeOne(), [query[:2] for query in self.dataset.queries]
        return {
            "Slope One's fit": measure_seconds(model.fit, self.trainset),
            "Slope One's predict": measure_median_seconds(model.predict, query_pairs),
            "Slope One's test": measure_seconds(
                model.test, baselines.build_testset(self.dataset.pairs)
            ),
        }


def measure_command_line(dataset, job_groups):
    for job, *_ in job_groups:
        path = dataset.prepare_database(job)
        yield job, measure_command(*RECSQL_COMMAND, *job.build_command_line(), "--db", path)[0]


def measure_python(dataset, job_groups):
    for group in job_groups:
        job = group[0]
        with recsql.connect(dataset.prepare_database(job), read_only=not job.writes) as db:
            yield job, measure_median_seconds(lambda job: job.call_method(db), zip(group))


def measure_sql(dataset, job_groups):
    with duckdb.connect(dataset.path, read_only=True, config={"memory_limit": "4GB"}) as client:
        client.execute("SET enable_progress_bar = FALSE")
        client.register("pairs", dataset.pairs)
        for group in (group for group in job_groups if group[0].sql):
            statements = [
                [f"CREATE OR REPLACE TEMP TABLE query_result AS {job.sql}"] for job in group
            ]
            yield group[0], measure_median_seconds(client.execute, statements)


def measure_http(dataset, job_groups):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    copy_path = shutil.copy(dataset.path, dataset.path.with_stem("copy"))
    with harness.start_server(copy_path, "--timeout", "600") as (_, address):
        for group in sorted(job_groups, key=lambda group: (group[0].writes, not group[0].is_fast)):
            if group[0].build_request(address):
                requests = [[job.build_request(address)] for job in group]
                yield (
                    group[0],
                    measure_median_seconds(lambda request: opener.open(request).read(), requests),
                )


INTERFACES = {
    "command": measure_command_line,
    "Python": measure_python,
    "SQL": measure_sql,
    "HTTP": measure_http,
}


def generate_source(name):
    if not DATASETS[name]:
        return harness.read_ratings(harness.EXAMPLES_DIRECTORY / "ratings.csv")
    *shape, variant = DATASETS[name]
    table = synthetic.generate_ratings(*shape, seed=1)
    if variant == "text":
        return table.assign(
            **{column: "id-" + table[column].astype(str) for column in table.columns[:2]}
        )
    return synthetic.convert_to_events(table, seed=1) if variant == "events" else table


def run_benchmark(datasets):
    for dataset in datasets:
        baseline_times, job_groups = BaselineTimes(dataset), dataset.create_job_groups()
        for interface in options.interface or INTERFACES:
            for job, seconds in [*INTERFACES[interface](dataset, job_groups)]:
                available = [name for name in job.baselines if baseline_times[name]] or [jobs.SCAN]
                baseline_seconds = sum(
                    baseline_times[baseline]
                    for baseline in [*available, *["a start"] * (interface == "command")]
                )
                metrics = {
                    "ms": 1000 * seconds,
                    "baseline": " + ".join(available),
                    "ratio": seconds / baseline_seconds,
                }
                yield f"{dataset.name:<15}{interface:<8}{job.name}", metrics


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", action="append", choices=DATASETS, help="default: all")
    parser.add_argument("--interface", action="append", choices=INTERFACES, help="default: all")
    parser.add_argument("--skip", action="append", default=[], help="a command or a job name")
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temp_directory:
        names = options.data or DATASETS
        datasets = [Dataset(name, Path(tempfile.mkdtemp(dir=temp_directory))) for name in names]
        harness.print_report(partial(run_benchmark, datasets), options.runs, sort_column="ratio")
