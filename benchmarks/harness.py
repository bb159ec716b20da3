"""Data loading, timing and reporting for all benchmarks."""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import synthetic

import recsql

RECSQL_COMMAND = (sys.executable, "-m", "recsql")
EXAMPLES_DIRECTORY = Path(__file__).parent.parent / "examples"

# A child's peak RSS includes its parent's at the fork, so a small launcher starts the command.
_LAUNCHER_SCRIPT = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(time.perf_counter() - start, peak / (1e6 if sys.platform == "darwin" else 1e3))
"""


def create_parser(description, parts=(), runs=None):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("ratings", nargs="?", type=Path, help="default: synthetic ratings")
    if parts:
        parser.add_argument("--only", action="append", choices=parts, help="default: every part")
    if runs:
        parser.add_argument("--runs", type=int, default=runs)
    return parser


def read_ratings(source, implicit=False):
    with recsql.connect(":memory:") as db:
        db.config("ranking", "popularity")
        db.config("pair_budget", 0)
        db.load(source, implicit=implicit)
        return db.sql("SELECT user_id, item_id, rating FROM ratings")


@contextmanager
def open_workspace(source, implicit=False):
    """Yield a temporary directory, and the ratings of `source` in file order with text ids."""
    with tempfile.TemporaryDirectory() as directory_name:
        directory = Path(directory_name)
        source = source or synthetic.write_dataset(directory / "synthetic.csv", 200_000, 2_000)
        ratings = read_ratings(source, implicit)
        print(f"{source.name}: {len(ratings):,} ratings")
        yield directory, ratings


def split_every_fifth(ratings):
    """Return (train, test), where the test set is rows 5, 10, 15 and so on."""
    is_test = ratings.index % 5 == 4
    return ratings[~is_test].reset_index(drop=True), ratings[is_test].reset_index(drop=True)


def split_five_folds(ratings):
    """Return (train, test) for each of five consecutive folds."""
    fold = ratings.index * 5 // len(ratings)
    return [(ratings[fold != k], ratings[fold == k]) for k in range(5)]


def measure_seconds(function, *args, **kwargs):
    start = time.perf_counter()
    function(*args, **kwargs)
    return time.perf_counter() - start


def measure_median_seconds(function, argument_lists):
    return statistics.median(measure_seconds(function, *args) for args in argument_lists)


def measure_command(*command):
    """Run `command` in a subprocess, and return (seconds, peak megabytes)."""
    launcher_command = [sys.executable, "-S", "-c", _LAUNCHER_SCRIPT, *map(str, command)]
    result = subprocess.run(launcher_command, capture_output=True, text=True)
    if result.returncode:
        raise SystemExit(result.stderr)
    return tuple(map(float, result.stdout.split()))


@contextmanager
def start_server(path, *options):
    """Start `recsql serve` on loopback, and yield (process, address)."""
    command = [*RECSQL_COMMAND, "serve", "--port", "0", "--db", str(path), *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server_process:
        try:
            yield (
                server_process,
                server_process.stderr.readline().removeprefix("Serving at ").strip(),
            )
        finally:
            server_process.terminate()
        if error_output := server_process.stderr.read():
            raise SystemExit(error_output)


def compare_times(seconds, baseline_name, baseline_seconds, megabytes=None):
    return {
        "s": seconds,
        "MB": megabytes,
        "baseline": baseline_name,
        "baseline s": baseline_seconds,
        "speedup": baseline_seconds / seconds,
    }


def print_report(run_benchmark, run_count, sort_column=None):
    """Print each metric's median and range. `run_benchmark` yields (row, {column: value}).

    Whole runs are repeated, so that drift in the machine's speed affects both sides of a ratio.
    `sort_column` sorts the rows by that column's median, in descending order.
    """
    rows, metrics = zip(*(row for _ in range(run_count) for row in run_benchmark()), strict=True)
    grouped = pd.DataFrame(list(metrics)).groupby(pd.Series(rows), sort=False)
    table = grouped.agg(_format_median_and_range)
    if sort_column:
        table = table.loc[grouped[sort_column].median().sort_values(ascending=False).index]
    print(table.to_string(), flush=True)


def _format_median_and_range(values):
    if not len(values := values.dropna()) or isinstance(values.iloc[0], str):
        return next(iter(values), "")
    median, low, high = (
        f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
        for value in (values.median(), values.min(), values.max())
    )
    return median if low == high else f"{median} ({low} to {high})"
