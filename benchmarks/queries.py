"""Times an analyst's queries on an attached file, with a 1 GB limit, and prints the slowest first.

The ratings must have integer ids. Each query runs in a fresh process of each --python.
"""

import json
import shutil
import subprocess
import sys
from functools import partial

import harness

import recsql

CLIENT_SCRIPT = """
import duckdb, json, sys, threading, time
client = duckdb.connect(config={"memory_limit": "1GB", "max_temp_directory_size": "4GB"})
client.execute(f"SET enable_progress_bar = false; ATTACH '{sys.argv[1]}' AS r (READ_ONLY); USE r")
client.execute(sys.argv[2])
timer = threading.Timer(15, client.interrupt)
timer.start()
start, outcome = time.perf_counter(), ""
try:
    client.execute(f"CREATE TEMP TABLE query_result AS {sys.argv[3]}")
except duckdb.Error as error:
    outcome = "refused" if "This would compute" in str(error) else type(error).__name__
timer.cancel()
print(json.dumps([duckdb.__version__, time.perf_counter() - start, outcome]))
"""
SETUP_SQL = """
    CREATE TEMP TABLE sample_ids AS
    SELECT unnest([{users}]) AS user_id, unnest([{items}]) AS item_id;
    CREATE TEMP TABLE sample_pairs AS FROM ratings ORDER BY hash(user_id, item_id) LIMIT 1000;
    CREATE TEMP VIEW user_view AS SELECT user_id AS customer, item_id, prediction FROM predictions
"""
FILTERS = ("user_id = {user}", "user_id IN ({users})", "item_id = {item}", "item_id IN ({items})")
PREDICTION_QUERIES = [f"FROM predictions WHERE {condition}" for condition in FILTERS]
DEVIATION_QUERIES = [
    "FROM deviations WHERE item_id IN ({items})",
    "FROM deviations WHERE other_item_id IN ({items})",
]
OTHER_QUERIES = [
    *(f"FROM recommendation_scores WHERE {condition}" for condition in FILTERS),
    "FROM recommendation_scores JOIN sample_ids USING (user_id)",
    "FROM recommendation_scores "
    "QUALIFY row_number() OVER (PARTITION BY user_id ORDER BY score DESC) <= 10",
    "FROM related_items WHERE item_id IN ({items})",
    "FROM related_items WHERE rank <= 10",
    "FROM predictions WHERE user_id = {user} OR user_id BETWEEN 20 AND 21",
    "FROM user_view WHERE customer IN ({users})",
    "FROM predictions JOIN sample_ids USING (user_id, item_id)",
    "SELECT count(*) FROM user_view",
    "FROM predictions FETCH FIRST 5 ROWS ONLY",
    "FROM predictions WHERE 1 = 1 LIMIT 5",
    "FROM item_similarity WHERE item_id = {item}",
    "FROM item_similarity WHERE item_id IN ({items})",
    "FROM item_similarity WHERE other_item_id IN ({items})",
    "FROM user_similarity WHERE user_id = {user}",
    "FROM user_similarity WHERE user_id IN ({users})",
    "SELECT prediction FROM sample_pairs, predict(user_id, item_id)",
    "FROM predict_pairs('sample_pairs')",
    "FROM recommend({user}, among := 'sample_pairs')",
    "FROM recommend_given([{items}])",
]
# Each scenario's settings, and the queries to run under them.
SCENARIOS = [
    ({}, [*PREDICTION_QUERIES, *DEVIATION_QUERIES, *OTHER_QUERIES]),
    ({"method": "item-knn-baseline"}, PREDICTION_QUERIES),
    ({"method": "user-knn"}, PREDICTION_QUERIES),
    ({"method": "slope-one-weighted", "pair_budget": 0}, [*PREDICTION_QUERIES, *DEVIATION_QUERIES]),
]


def pick_median_ids(ratings, side):
    """Pick three non-adjacent ids with about the median rating count, and the first of them."""
    counts = ratings[f"{side}_id"].value_counts()
    median_ids = sorted(counts.index[len(counts) // 2 :][:21], key=int)
    return {side: median_ids[0], f"{side}s": ", ".join(median_ids[::10])}


def run_benchmark(path, ids, interpreters):
    for settings, queries in SCENARIOS:
        with recsql.connect(shutil.copy(path, copy_path := path.with_stem("copy"))) as db:
            for name, value in settings.items():
                db.config(name, value)
        for query in queries:
            row = {"outcome": "", "slowest": 0}
            for interpreter in interpreters:
                command = [
                    interpreter,
                    "-c",
                    CLIENT_SCRIPT,
                    copy_path,
                    SETUP_SQL.format(**ids),
                    query.format(**ids),
                ]
                version, seconds, outcome = json.loads(subprocess.check_output(command))
                row |= {version: seconds, "outcome": row["outcome"] or outcome}
                row["slowest"] = max(row["slowest"], seconds)
            yield " ".join([*map(str, settings.values()), query]), row


if __name__ == "__main__":
    parser = harness.create_parser(__doc__, runs=3)
    parser.add_argument(
        "--python",
        action="append",
        default=[sys.executable],
        help="an interpreter with another DuckDB",
    )
    options = parser.parse_args()
    with harness.open_workspace(options.ratings) as (directory, ratings):
        ids = pick_median_ids(ratings, "user") | pick_median_ids(ratings, "item")
        with recsql.connect(path := directory / "all.duckdb") as db:
            db.load(ratings)
        harness.print_report(
            partial(run_benchmark, path, ids, options.python), options.runs, "slowest"
        )
