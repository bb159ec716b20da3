"""Time and RMSE of user-knn by cluster count, on a sample of users of the every-fifth split."""

import time
from functools import partial

import harness

import recsql


def run_benchmark(db, test):
    for cluster_count in (0, 4, 16, 64):
        clustering_seconds = harness.measure_seconds(db.config, "clusters", cluster_count)
        start = time.perf_counter()
        predictions = db.predict(pairs=test, method="user-knn")
        seconds = {"clustering s": clustering_seconds, "predicting s": time.perf_counter() - start}
        rmse = ((predictions.prediction - test.rating.to_numpy()) ** 2).mean() ** 0.5
        yield cluster_count, seconds | {"rmse": f"{rmse:.3f}"}


if __name__ == "__main__":
    parser = harness.create_parser(__doc__, runs=3)
    parser.add_argument("--users", type=int, default=300)
    options = parser.parse_args()
    with (
        harness.open_workspace(options.ratings) as (directory, ratings),
        recsql.connect(directory / "train.duckdb") as db,
    ):
        train, test = harness.split_every_fifth(ratings)
        users = test.user_id.drop_duplicates().sample(frac=1, random_state=0)[: options.users]
        db.config("pair_budget", 0)
        db.config("ranking", "popularity")
        db.load(train)
        harness.print_report(
            partial(run_benchmark, db, test[test.user_id.isin(users)]), options.runs
        )
