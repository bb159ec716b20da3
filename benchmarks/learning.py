"""Held-out error against training time, for `mf` and for Surprise's SVD and SVDpp."""

from functools import partial
from pathlib import Path

import baselines
import duckdb
import harness
import surprise
from matplotlib.figure import Figure

import recsql
from recsql.definitions import sql_loader
from recsql.training import trainer

# Each algorithm's factory, and the epoch counts to fit it with. Surprise's default is 20.
BASELINES = {
    "SVD": (lambda epoch_count: surprise.SVD(n_epochs=epoch_count, random_state=0), (2, 5, 10, 20)),
    "SVDpp": (
        lambda epoch_count: surprise.SVDpp(
            n_epochs=epoch_count, random_state=0, cache_ratings=True
        ),
        (2, 20),
    ),
}


def split_like_trainer(ratings):
    """Return (train, test), split as `recsql train` splits the ratings."""
    parameters = {"seed": 0, "start": 0, "stop": trainer.get_held_out_share(len(ratings))}
    with duckdb.connect() as client:
        client.register("_source", ratings)
        client.execute(sql_loader.read_sql("training/scratch_database:split_random"), parameters)
        split = client.table("_split").order("user_id").df()
    return (split[split.is_test == is_test][ratings.columns] for is_test in (False, True))


def measure_learning_curve(create_algorithm, epoch_counts, train, test):
    trainset = baselines.build_trainset(train)
    for epoch_count in epoch_counts:
        seconds = harness.measure_seconds(
            (algorithm := create_algorithm(epoch_count)).fit, trainset
        )
        yield (
            seconds,
            surprise.accuracy.rmse(algorithm.test(baselines.build_testset(test)), verbose=False),
        )


def plot_curves(curves, path):
    figure = Figure(figsize=(7, 4), dpi=110, layout="constrained")
    axes = figure.subplots()
    for name, curve in curves.items():
        axes.plot(*zip(*curve, strict=True), ".-", label=name)
    axes.set(xscale="log", xlabel="seconds of training", ylabel="held-out RMSE")
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    axes.legend(frameon=False)
    figure.savefig(path)


def run_benchmark(db, splits, curves):
    total_seconds = harness.measure_seconds(lambda: curves.update({"recsql mf": db.train().curve}))
    mf_curve = curves["recsql mf"]
    yield (
        "mf",
        {"RMSE": f"{mf_curve[-1][1]:.4f}", "s": mf_curve[-1][0], "all of train, s": total_seconds},
    )
    for name in options.only or BASELINES:
        curves[f"Surprise {name}"] = baseline_curve = [
            *measure_learning_curve(*BASELINES[name], *splits)
        ]
        seconds, baseline_rmse = baseline_curve[-1]
        crossing_seconds = next(
            (elapsed for elapsed, mf_rmse in mf_curve if mf_rmse < baseline_rmse), None
        )
        yield (
            name,
            {"RMSE": f"{baseline_rmse:.4f}", "s": seconds, "s for mf to beat it": crossing_seconds},
        )


if __name__ == "__main__":
    parser = harness.create_parser(__doc__, BASELINES, runs=3)
    parser.add_argument("--plot", type=Path, help="plot the last run to this file")
    options = parser.parse_args()
    with (
        harness.open_workspace(options.ratings) as (directory, ratings),
        recsql.connect(directory / "all.duckdb") as db,
    ):
        db.config("ranking", "popularity")
        db.load(ratings)
        harness.print_report(
            partial(run_benchmark, db, [*split_like_trainer(ratings)], curves := {}), options.runs
        )
    if options.plot:
        plot_curves(curves, options.plot)
