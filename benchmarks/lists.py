"""Times the fit and the lists of `item-ridge`, compared with implicit's ALS and with `peers`."""

from functools import partial

import baselines
import harness
import numpy as np
from harness import (
    RECSQL_COMMAND,
    compare_times,
    measure_command,
    measure_median_seconds,
    measure_seconds,
)

import recsql


def measure_load(options, path, ranking):
    path.unlink(missing_ok=True)
    if ranking:
        measure_command(*RECSQL_COMMAND, "config", "ranking", ranking, "--db", path)
    implicit_flags = ["--implicit"] if options.implicit else []
    return measure_command(*RECSQL_COMMAND, "load", options.ratings, *implicit_flags, "--db", path)


def measure_all_lists(options, path):
    return measure_command(
        *RECSQL_COMMAND, "recommend", "--all", "-n", options.n, "--format", "csv", "--db", path
    )


def compare_with_als(options, directory, ratings):
    matrix, path = baselines.build_sparse_matrix(ratings)[0], directory / "ridge.duckdb"
    model = baselines.create_als(factors=64)
    all_users = np.arange(matrix.shape[0])
    with baselines.limit_blas_threads():
        als_fit_seconds = measure_seconds(model.fit, matrix, show_progress=False)
        als_list_seconds = measure_seconds(model.recommend, all_users, matrix, N=options.n)
    load_seconds, load_peak = measure_load(options, path, None)
    list_seconds, list_peak = measure_all_lists(options, path)
    yield "recommend --all", compare_times(list_seconds, "ALS's lists", als_list_seconds, list_peak)
    yield (
        "load and recommend --all",
        compare_times(
            load_seconds + list_seconds,
            "ALS's fit and lists",
            als_fit_seconds + als_list_seconds,
            load_peak,
        ),
    )


def compare_with_peers_ranker(options, directory, ratings):
    counts = ratings.user_id.value_counts()
    median_users = counts.index[len(counts) // 2 - 10 :][:21]
    results = []
    for ranking in ("item-ridge", "peers"):
        path = directory / f"{ranking}.duckdb"
        load_result = measure_load(options, path, ranking)
        list_result = measure_all_lists(options, path)
        with recsql.connect(path, read_only=True) as db:
            top_ten_seconds = measure_median_seconds(db.recommend, zip(median_users))
        results.append((load_result, list_result, (top_ten_seconds, None)))
    names = ("load", "recommend --all", "the median user's top ten")
    for name, (ridge_seconds, peak_megabytes), (peers_seconds, _) in zip(
        names, *results, strict=True
    ):
        yield name, compare_times(ridge_seconds, "by peers", peers_seconds, peak_megabytes)


PARTS = {"als": compare_with_als, "peers": compare_with_peers_ranker}

if __name__ == "__main__":
    parser = harness.create_parser(__doc__, PARTS, runs=3)
    parser.add_argument("--implicit", action="store_true")
    parser.add_argument("-n", type=int, default=10)
    options = parser.parse_args()
    with harness.open_workspace(options.ratings, options.implicit) as (directory, ratings):
        ratings.to_csv(csv_path := directory / "ratings.csv", index=False)
        options.ratings = options.ratings or csv_path
        for part in options.only or PARTS:
            harness.print_report(partial(PARTS[part], options, directory, ratings), options.runs)
