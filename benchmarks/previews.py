"""Time and memory of an unfiltered `LIMIT 10` on each computed view, in a new DuckDB process."""

import sys
from functools import partial

import harness

import recsql

VIEWS = ("predictions", "deviations", "item_similarity", "user_similarity")
CLIENT_SCRIPT = """
import duckdb, sys
path, view = sys.argv[1:]
client = duckdb.connect(path, read_only=True, config={"memory_limit": "1GB"})
assert len(client.execute(f"SELECT * FROM {view} LIMIT 10").fetchall()) == 10
"""


def run_benchmark(path, methods):
    cases = [(view, None) for view in VIEWS] + [(VIEWS[0], method) for method in methods]
    for view, method in cases:
        with recsql.connect(path) as db:
            db.config("method", method or "slope-one-weighted")
        seconds, megabytes = harness.measure_command(
            sys.executable, "-c", CLIENT_SCRIPT, path, view
        )
        yield f"{view} {method or ''}", {"s": seconds, "MB": megabytes}


if __name__ == "__main__":
    parser = harness.create_parser(__doc__, runs=3)
    parser.add_argument(
        "--method", action="append", default=[], help="also time `predictions` by this method"
    )
    options = parser.parse_args()
    with harness.open_workspace(options.ratings) as (directory, ratings):
        with recsql.connect(path := directory / "all.duckdb") as db:
            db.config("ranking", "popularity")
            db.load(ratings)
        harness.print_report(partial(run_benchmark, path, options.method), options.runs)
