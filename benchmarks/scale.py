"""How time, memory, spill and file size grow, on synthetic long-tailed data or on a real file."""

import tempfile
import threading
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import duckdb
import harness
import synthetic
from harness import RECSQL_COMMAND, measure_command, measure_median_seconds

import recsql

ITEM_COUNT_BY_SIZE = {100_000: 2_000, 1_000_000: 10_000, 10_000_000: 50_000, 100_000_000: 200_000}


@contextmanager
def monitor_spill(path):
    """Yield a list to which a thread appends the spilled bytes every 0.2 s until the block ends."""
    sizes, stop_event = [0], threading.Event()

    def poll_spill_size():
        while not stop_event.wait(0.2):
            with suppress(FileNotFoundError):
                sizes.append(sum(file.stat().st_size for file in path.parent.glob("*.tmp/*")))

    threading.Thread(target=poll_spill_size, daemon=True).start()
    yield sizes
    stop_event.set()


def measure_load(source, path):
    path.unlink(missing_ok=True)
    if options.no_weights:
        measure_command(*RECSQL_COMMAND, "config", "ranking", "popularity", "--db", path)
    with monitor_spill(path) as spill_sizes:
        implicit_flags = ["--implicit"] * options.events
        seconds, megabytes = measure_command(
            *RECSQL_COMMAND, "load", source, *implicit_flags, "--db", path
        )
    sizes = {"spill / source": max(spill_sizes) / source.stat().st_size}
    return {"load s": seconds, "MB": megabytes, "file MB": path.stat().st_size / 1e6} | sizes


def measure_queries(path):
    with recsql.connect(path) as db:
        users = db.sql("FROM user_bias ORDER BY hash(user_id) LIMIT 11").user_id.astype(str)
        # Sample items by rating, so that most are popular, as in real requests.
        items = db.sql("FROM ratings USING SAMPLE reservoir(11 ROWS) REPEATABLE (0)").item_id
        pairs, times = [*zip(users, items, strict=True)], {}
        if not options.events:
            times["predict"] = measure_median_seconds(db.predict, pairs)
        if not options.no_weights:
            times["recommend"] = measure_median_seconds(db.recommend, zip(users))
        times["write"] = measure_median_seconds(
            db.record if options.events else partial(db.rate, rating=3), pairs
        )
    if not options.no_weights:
        top_ten_query = "FROM recommendation_scores WHERE user_id = ? ORDER BY score DESC LIMIT 10"
        with duckdb.connect(path, read_only=True) as client:
            times["scores"] = measure_median_seconds(
                lambda user: client.execute(top_ten_query, [user]).fetchall(), zip(users)
            )
    return {f"{name} ms": 1000 * seconds for name, seconds in times.items()}


def run_benchmark(name, source, path):
    row = measure_load(source, path)
    if options.all_lists:
        row["all lists s"], _ = measure_command(
            *RECSQL_COMMAND, "recommend", "--all", "--format", "csv", "--db", path
        )
    yield name, row | measure_queries(path)


if __name__ == "__main__":
    parser = harness.create_parser(__doc__, runs=3)
    parser.add_argument(
        "--size",
        type=int,
        action="append",
        choices=ITEM_COUNT_BY_SIZE,
        help="default: up to 10 million",
    )
    parser.add_argument(
        "--skewed",
        action="store_true",
        help="add a user with every item, and an item with every user",
    )
    parser.add_argument("--events", action="store_true", help="timed views, carts and purchases")
    parser.add_argument("--no-weights", action="store_true", help="rank by popularity")
    parser.add_argument("--all-lists", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        path, generator_options = (
            Path(directory, "all.duckdb"),
            {"skewed": options.skewed, "events": options.events},
        )
        if source := options.ratings:
            harness.print_report(partial(run_benchmark, source.name, source, path), options.runs)
        for size in options.size or ([] if source else list(ITEM_COUNT_BY_SIZE)[:-1]):
            source = synthetic.write_dataset(
                Path(directory, "ratings.csv"), size, ITEM_COUNT_BY_SIZE[size], **generator_options
            )
            harness.print_report(partial(run_benchmark, f"{size:,}", source, path), options.runs)
