"""Write the released-file fixtures in this directory with the installed recsql.

Run it once for each release.
"""

import json
import lzma
import tempfile
from pathlib import Path

import recsql

OUTPUT_DIRECTORY = Path(__file__).parent
EXAMPLES_DIRECTORY = OUTPUT_DIRECTORY.parent.parent / "examples"
METHODS = ("baseline", "slope-one-weighted", "slope-one-bipolar", "user-knn", "item-knn-baseline")
TABLES = ("ratings", "items", "recommendations", "mine", "my_view", "top_items", "item_factors")


def iterate_queries(methods):
    yield from (f"FROM {table} ORDER BY ALL" for table in ("events", *TABLES))
    yield from (f"FROM recommend({user}, method := 'peers')" for user in (1, 7, 60))
    yield from (f"FROM predict_pairs('mine', method := '{method}')" for method in methods)


def load_ratings(db):
    db.load(EXAMPLES_DIRECTORY / "ratings.csv", items=EXAMPLES_DIRECTORY / "films.csv")
    db.rate(1, 9, 2)
    db.config("k", 7)
    db.train()
    db.config("method", "blend")
    db.config("ranking", "popularity")
    return [*METHODS, "content", "mf", "blend"]


def load_implicit(db):
    db.load(
        EXAMPLES_DIRECTORY / "ratings.csv", items=EXAMPLES_DIRECTORY / "films.csv", implicit=True
    )
    return []


def load_orders(db):
    """Load an order log with duplicate lines, then delist one item."""
    header, *lines = (EXAMPLES_DIRECTORY / "orders.csv").read_text(encoding="utf-8").splitlines()
    db.load("\n".join([header, *lines, *lines[:20]]).encode(), implicit=True)
    db.load(items=db.sql("FROM items WHERE item_id <> 'W5'"), replace=True)
    db.record(1, "B1", "view")
    return []


for load_data in (load_ratings, load_implicit, load_orders):
    with tempfile.TemporaryDirectory() as temp_directory:
        with recsql.connect(file := Path(temp_directory, "released.duckdb")) as db:
            methods = load_data(db)
            db.recommend(all=True, n=3, save=True)
            db.sql(
                "CREATE TABLE mine AS SELECT n + 1 user_id, n * 7 % 33 item_id FROM range(40) t(n)"
            )
            db.sql("CREATE VIEW my_view AS SELECT count(*) AS pairs FROM deviations")
            version = db.sql("SELECT max(version) FROM _recsql_kept.migrations").iloc[0, 0]
            results = {
                query: json.loads(
                    db.sql(query).to_json(orient="values", double_precision=12, date_format="iso")
                )
                for query in iterate_queries(methods)
            }
        name = f"{version}-{load_data.__name__.removeprefix('load_')}"
        (OUTPUT_DIRECTORY / f"{name}.duckdb.xz").write_bytes(lzma.compress(file.read_bytes()))
        (OUTPUT_DIRECTORY / f"{name}.json.xz").write_bytes(
            lzma.compress(json.dumps(results).encode())
        )
