"""Times recsql against Surprise and, with --beside, against another checkout of recsql."""

import shutil
import statistics
import subprocess
import sys
from functools import cached_property, partial
from pathlib import Path

import baselines
import harness
import surprise
from harness import (
    RECSQL_COMMAND,
    compare_times,
    measure_command,
    measure_median_seconds,
    measure_seconds,
)

import recsql

CURRENT_CHECKOUT = Path(__file__).parent.parent
PREDICT_SCRIPT = """
import recsql, statistics, sys, timeit
with recsql.connect(sys.argv[1]) as db:
    pairs = zip(sys.argv[2].split(), sys.argv[3].split())
    print(statistics.median(timeit.timeit(lambda: db.predict(*p), number=1) for p in pairs))
"""


class Dataset:
    """One set of ratings, its train/test split, and the files that are built from them."""

    def __init__(self, directory, ratings, other_checkout):
        self.directory, self.ratings, self.other_checkout = directory, ratings, other_checkout
        self.train, self.test = harness.split_every_fifth(ratings)
        for name in ("ratings", "train", "test"):
            getattr(self, name).to_csv(directory / f"{name}.csv", index=False)

    def get_database_path(self, name="ratings", checkout=CURRENT_CHECKOUT):
        path = self.directory / f"{name}-{checkout.resolve().name}.duckdb"
        if not path.exists():
            command = (*self.get_python_command(checkout), "-m", "recsql")
            measure_command(*command, "load", self.get_csv_path(name), "--db", path)
        return path

    def get_csv_path(self, name):
        return self.directory / f"{name}.csv"

    def get_python_command(self, checkout):
        return "env", f"PYTHONPATH={checkout.resolve()}", sys.executable, "-P"

    def compare_checkouts(self, label, measure_checkout):
        seconds = measure_checkout(CURRENT_CHECKOUT)
        if other := self.other_checkout:
            return label, compare_times(seconds, other.name, measure_checkout(other))
        return label, {"s": seconds}

    def predict_test_set(self, method, output_format="csv"):
        path = self.get_database_path("train")
        options = ("--method", method, "--format", output_format, "--db", path)
        return measure_command(
            *RECSQL_COMMAND, "predict", "--pairs", self.get_csv_path("test"), *options
        )

    def copy_database(self):
        return Path(shutil.copy(self.get_database_path(), self.directory / "copy.duckdb"))

    def sample_ids(self, column, size):
        ids = self.ratings[column].drop_duplicates()
        return ids.sample(size, replace=len(ids) < size, random_state=0).tolist()

    @cached_property
    def user_rating_counts(self):
        return self.ratings.user_id.value_counts()

    @cached_property
    def slope_one(self):
        return surprise.SlopeOne().fit(baselines.build_trainset(self.train))


def measure_load(dataset):
    def load_without_weights(source):
        (path := dataset.directory / "new.duckdb").unlink(missing_ok=True)
        measure_command(*RECSQL_COMMAND, "config", "ranking", "popularity", "--db", path)
        return measure_command(*RECSQL_COMMAND, "load", source, "--db", path)

    seconds, megabytes = load_without_weights(source := dataset.get_csv_path("train"))
    baseline_seconds = measure_seconds(
        lambda: surprise.SlopeOne().fit(baselines.read_trainset(source, dataset.ratings))
    )
    yield (
        "load of 80%, no item weights",
        compare_times(seconds, "read and fit", baseline_seconds, megabytes),
    )
    dataset.train[:3].to_csv(dataset.get_csv_path("three"), index=False)
    yield (
        "load of 3 ratings",
        compare_times(
            load_without_weights(dataset.get_csv_path("three"))[0], *measure_duckdb_import()
        ),
    )


def measure_duckdb_import():
    return "import duckdb", measure_command(sys.executable, "-c", "import duckdb")[0]


def measure_dense_blas(dataset):
    yield (
        "the pair sums by dense BLAS",
        {"s": measure_seconds(baselines.compute_dense_pair_sums, dataset.train)},
    )


def measure_predict(dataset):
    def measure_open_connection(checkout):
        ids = (" ".join(dataset.sample_ids(column, 200)) for column in ("user_id", "item_id"))
        command = [
            *dataset.get_python_command(checkout),
            "-c",
            PREDICT_SCRIPT,
            dataset.get_database_path(checkout=checkout),
            *ids,
        ]
        return float(subprocess.check_output(command))

    yield dataset.compare_checkouts("one prediction, open connection", measure_open_connection)
    seconds, _ = measure_command(
        *RECSQL_COMMAND,
        "predict",
        *dataset.ratings.iloc[0, :2],
        "--db",
        dataset.get_database_path(),
    )
    yield "one prediction, whole command", compare_times(seconds, *measure_duckdb_import())


def measure_pairs(dataset):
    baseline_seconds = measure_seconds(
        dataset.slope_one.test, baselines.build_testset(dataset.test)
    )
    for output_format in ("csv", "table"):
        seconds, megabytes = dataset.predict_test_set("slope-one-weighted", output_format)
        label = f"predict --pairs, {len(dataset.test):,}, as {output_format}"
        yield label, compare_times(seconds, "SlopeOne.test", baseline_seconds, megabytes)


def measure_rate(dataset):
    def measure_new_ratings(db, user):
        rated = set(dataset.ratings.item_id[dataset.ratings.user_id == user])
        unrated_items = [item for item in dataset.sample_ids("item_id", 200) if item not in rated]
        values = dataset.ratings.rating.sample(45, random_state=0)
        for item, rating in zip(unrated_items[:45] or ["0"], values, strict=False):
            yield measure_seconds(db.rate, user, item, rating)
            db.unrate(user, item)

    refit_seconds = measure_seconds(
        surprise.SlopeOne().fit, baselines.build_trainset(dataset.ratings)
    )
    with recsql.connect(dataset.copy_database()) as db:
        for name, index in {"median": len(dataset.user_rating_counts) // 2, "heaviest": 0}.items():
            seconds = statistics.median(
                measure_new_ratings(db, dataset.user_rating_counts.index[index])
            )
            label = f"rate, {name} user ({dataset.user_rating_counts.iloc[index]} ratings)"
            yield label, compare_times(seconds, "a refit", refit_seconds)


def measure_batch_load(dataset):
    new_ratings = dataset.ratings.sample(1000, random_state=0)
    (path := dataset.directory / "batch.duckdb").unlink(missing_ok=True)
    with recsql.connect(path) as db:
        db.load(dataset.ratings.drop(new_ratings.index))
        seconds = measure_seconds(db.load, new_ratings)
        yield (
            "load 1,000 more ratings",
            compare_times(seconds, "a rebuild", measure_seconds(db.refresh, full=True)),
        )


def measure_after_updates(dataset):
    """Measure file size and latency after 2,000 single-row inserts, updates and deletes."""
    rows = dataset.ratings.sample(2000, random_state=0).itertuples(index=False)
    query_pairs = [
        *zip(dataset.sample_ids("user_id", 200), dataset.sample_ids("item_id", 200), strict=True)
    ]
    with (
        recsql.connect(path := dataset.copy_database()) as db,
        recsql.connect(dataset.get_database_path()) as unchanged_db,
    ):
        for index, ((user, item, _), other_item) in enumerate(
            zip(rows, dataset.sample_ids("item_id", 2000), strict=True)
        ):
            if index % 3:
                db.rate(user, item if index % 3 == 1 else other_item, dataset.ratings.rating[index])
            else:
                db.unrate(user, item)
        times = [
            (measure_seconds(db.predict, *pair), measure_seconds(unchanged_db.predict, *pair))
            for pair in query_pairs
        ]
        assert db.check().empty
    changed_seconds, unchanged_seconds = map(statistics.median, zip(*times, strict=True))
    size_ratio = {"size ratio": path.stat().st_size / dataset.get_database_path().stat().st_size}
    yield (
        "a prediction after 2,000 changes",
        compare_times(changed_seconds, "before the changes", unchanged_seconds) | size_ratio,
    )


def measure_recommend(dataset):
    users = [
        *zip(dataset.user_rating_counts.index[len(dataset.user_rating_counts) // 2 - 10 :][:21])
    ]
    baseline_seconds = measure_median_seconds(
        partial(baselines.recommend_top_ten, dataset.slope_one), users
    )
    with recsql.connect(dataset.get_database_path("train"), read_only=True) as db:
        seconds = measure_median_seconds(db.recommend, users)
    yield "the median user's top ten", compare_times(seconds, "a SlopeOne loop", baseline_seconds)


def measure_knn(dataset):
    user_knn = surprise.KNNBasic(sim_options={"name": "pearson"}, verbose=False)
    for method, baseline in (
        ("item-knn-baseline", baselines.create_knn_baseline()),
        ("user-knn", user_knn),
    ):
        baseline_seconds = measure_seconds(
            baselines.measure_rmse, baseline, dataset.train, dataset.test
        )
        seconds, megabytes = dataset.predict_test_set(method)
        name = f"{type(baseline).__name__}'s fit and test"
        yield (
            f"predict --pairs, {method}",
            compare_times(seconds, name, baseline_seconds, megabytes),
        )


def measure_evaluate(dataset):
    def evaluate_all_methods(checkout):
        path = dataset.get_database_path(checkout=checkout)
        return measure_command(
            *dataset.get_python_command(checkout), "-m", "recsql", "evaluate", "--db", path
        )[0]

    yield dataset.compare_checkouts("evaluate", evaluate_all_methods)


PARTS = {
    "load": measure_load,
    "blas": measure_dense_blas,
    "predict": measure_predict,
    "pairs": measure_pairs,
    "rate": measure_rate,
    "batch": measure_batch_load,
    "updates": measure_after_updates,
    "recommend": measure_recommend,
    "knn": measure_knn,
    "evaluate": measure_evaluate,
}

if __name__ == "__main__":
    parser = harness.create_parser(__doc__, PARTS, runs=3)
    parser.add_argument("--beside", type=Path, metavar="CHECKOUT")
    options = parser.parse_args()
    with harness.open_workspace(options.ratings) as (directory, ratings):
        dataset = Dataset(directory, ratings, options.beside)
        for part in options.only or PARTS:
            harness.print_report(partial(PARTS[part], dataset), options.runs)
