"""The public views and macros, queried by a DuckDB client that does not import recsql.

Set RECSQL_OLD_PYTHON to a Python with an older DuckDB to test that version too, as CI does.
"""

import json
import os
import shutil
import subprocess
import sys
from functools import cache

import duckdb
import pandas as pd
import pytest
from helpers import make_random_ratings, make_ratings_frame, to_tuples

import recsql
from recsql.registry import method_registry

# A query prefixed with ? is bound before it runs, and returns its error message if it fails.
CLIENT_SCRIPT = """
import duckdb, json, sys
client = duckdb.connect()
client.execute("CREATE TABLE ratings AS SELECT 1 AS user_id, 1 AS item_id, 99 AS rating")
client.execute("CREATE TABLE items AS SELECT '99' AS item_id, 'Not ours' AS title")
client.execute("ATTACH 'open.duckdb' AS \\"any name\\" (READ_ONLY)")

def run_query(query):
    try:
        return (client.sql(query[1:]) if query[0] == "?" else client.execute(query)).fetchall()
    except duckdb.Error as error:
        if query[0] != "?":
            raise
        return str(error)

print(json.dumps([run_query(query) for query in json.load(sys.stdin)]))
"""
VIEWS = ["deviations", "global_mean", "user_bias", "item_bias", "predictions"]
VIEWS += ["item_similarity", "user_similarity", "top_items", "items", "recommendations"]
VIEWS += ["user_factors", "item_factors", "related_items", "recommendation_scores"]
OLD_PYTHON = os.environ.get("RECSQL_OLD_PYTHON")


@pytest.fixture(params=[sys.executable, OLD_PYTHON], ids=["this DuckDB", "old DuckDB"])
def client(request):
    if not request.param:
        pytest.skip("RECSQL_OLD_PYTHON does not name a Python with DuckDB 1.4")

    def run_queries(queries):
        command = [request.param, "-c", CLIENT_SCRIPT]
        process = subprocess.run(command, input=json.dumps(queries), capture_output=True, text=True)
        assert process.returncode == 0, process.stderr
        return json.loads(process.stdout)

    return run_queries


@pytest.fixture(scope="module")
def build_template(templates, tmp_path_factory):
    """A function that returns a trained file with the given `pair_budget`. It trains only once."""

    @cache
    def build_file(pair_budget):
        path = tmp_path_factory.mktemp("bare_client") / "template.duckdb"
        if pair_budget != 1000:
            with recsql.connect(shutil.copy(build_file(1000), path)) as db:
                db.config("pair_budget", pair_budget)
            return path
        # The first user and item co-occur with no other, so their preview stage is empty.
        ratings = make_random_ratings(users=8, items=9, density=0.6) | {("-1", "-1"): 3}
        with recsql.connect(shutil.copy(templates / "empty.duckdb", path)) as db:
            db.config("pair_budget", pair_budget)
            db.load(make_ratings_frame(ratings), items=b"id,kind\n1,a\n2,a\n3,b")
            db.train()
        return path

    return build_file


@pytest.fixture
def trained_db(build_template, pair_budget):
    with recsql.connect(shutil.copy(build_template(pair_budget), "open.duckdb")) as db:
        yield db


@pytest.fixture(scope="module")
def untrained_template(templates, tmp_path_factory):
    path = tmp_path_factory.mktemp("bare_client") / "template.duckdb"
    with recsql.connect(shutil.copy(templates / "empty.duckdb", path)) as db:
        db.load(
            make_ratings_frame(make_random_ratings(users=8, items=9, density=0.6)),
            items=b"id,title\n1,One\n2,Two\n50,Unrated",
        )
    return path


@pytest.fixture(scope="module")
def skewed_template(templates, tmp_path_factory):
    """A file with one user of 50,000 items and one item of 50,000 users."""
    heavy_user_ratings = {("50000", str(item)): item % 5 for item in range(50_000)}
    popular_item_ratings = {(str(user), "0"): user % 3 for user in range(50_000)}
    path = tmp_path_factory.mktemp("bare_client") / "template.duckdb"
    with recsql.connect(shutil.copy(templates / "empty.duckdb", path)) as db:
        db.load(make_ratings_frame(heavy_user_ratings | popular_item_ratings))
    return path


def flatten_row(row):
    cells = (
        cell for value in row for cell in (value if pd.api.types.is_list_like(value) else [value])
    )
    return [None if pd.isna(cell) else cell for cell in cells]


@pytest.mark.parametrize(
    ("pair_budget", "configured_method"),
    [(1000, "blend"), (1000, "slope-one"), (0, "slope-one-weighted")],
)
def test_bare_client_results_equal_recsql_results(trained_db, client, configured_method):
    trained_db.config("method", configured_method)
    create_pairs = (
        "CREATE TEMP TABLE pairs AS FROM (VALUES (1, '2'), (99, 'new')) t(user_id, item_id)"
    )
    trained_db.sql(create_pairs)
    trained_db.recommend(all=True, save=True)
    macro_queries = [
        f"FROM {call}, method := '{method}')"
        for method in method_registry.PREDICTORS
        for call in ("predict(1, 2", "predict_pairs('pairs'", "recommend(1, n := 9")
    ] + [
        "FROM recommend(2)",
        "FROM recommend('unknown user')",
        "FROM recommend_given([1, 2], exclude := [3])",
        "FROM recommend(2, among := 'items')",
        "FROM predict_pairs('ratings', keep := ['rating'])",
        "SELECT prediction FROM ratings, predict(user_id, item_id) ORDER BY ALL",
    ]
    expected_results = [
        trained_db.sql(query)
        for query in [f"FROM {view} ORDER BY ALL" for view in VIEWS] + macro_queries
    ]
    trained_db.close()

    views = [f'FROM "any name".{view} ORDER BY ALL' for view in VIEWS]
    results = client([*views, 'USE "any name"', create_pairs, *macro_queries])
    del results[len(views) : len(views) + 2]
    for actual, expected in zip(results, expected_results, strict=True):
        for row, expected_row in zip(actual, to_tuples(expected), strict=True):
            assert flatten_row(row) == pytest.approx(flatten_row(expected_row))


@pytest.mark.parametrize("pair_budget", [1000, 0])
def test_preview_with_a_large_limit_returns_all_rows(trained_db, client):
    trained_db.close()
    views = ["predictions", "deviations", "item_similarity", "user_similarity"]
    for method in method_registry.PREDICTORS:
        with recsql.connect("open.duckdb") as writer:
            writer.config("method", method)
        queries = [
            f'FROM "any name".{view} {limit_clause}'
            for view in views
            for limit_clause in ("", "LIMIT 999")
        ]
        results = [sorted(rows) for rows in client(queries)]
        for all_rows, preview in zip(results[::2], results[1::2], strict=True):
            assert all_rows
            assert flatten_row(preview) == pytest.approx(flatten_row(all_rows))
        views = ["predictions"]


@pytest.mark.parametrize(
    "view", ["predictions", "deviations", "item_similarity", "user_similarity"]
)
def test_preview_of_billions_of_rows_fits_in_limited_memory(skewed_template, client, view):
    shutil.copy(skewed_template, "open.duckdb")
    set_limits = "SET memory_limit = '300MB'; SET max_temp_directory_size = '1MB'; SET threads = 2"
    assert len(client([set_limits, f'SELECT * FROM "any name".{view} LIMIT 10'])[1]) == 10


@pytest.mark.parametrize(
    ("query", "is_staged"),
    [
        ('SELECT t.* FROM "main"."predictions" t\nlimit 501', True),
        ("FROM (FROM predictions) AS shown LIMIT 10", True),
        ("-- see where it goes\nSELECT round(prediction) FROM predictions LIMIT 10", True),
        ("FROM item_similarity ORDER BY cosine LIMIT 10", True),
        ("FROM predictions FETCH FIRST 5 ROWS ONLY", True),
        ("FROM predictions WHERE 1 = 1 LIMIT 5", True),
        ("FROM predictions WHERE 1 = 1 AND user_id = 'U1' LIMIT 5", False),
        ("FROM predictions", False),
        ("SELECT avg(prediction) FROM predictions LIMIT 1", False),
        ("/* from predictions */ SELECT 1 AS predictions FROM own_predictions LIMIT 10", False),
        ("FROM predictions WHERE user_id = 'U1' LIMIT 10", False),
        ("FROM predictions JOIN global_mean ON user_id = 'U1' LIMIT 10", False),
        ("FROM own_predictions LIMIT 10", False),
    ],
)
def test_only_preview_queries_use_the_staged_plan(films, query, is_staged):
    with duckdb.connect(films) as client:
        client.execute("CREATE VIEW own_predictions AS FROM predictions WHERE user_id = 'U1'")
        plan = client.execute(f"EXPLAIN (FORMAT json) {query}").fetchall()[0][1]
        assert ("stage" in plan) == is_staged
        assert client.sql(query).fetchall()  # sql() binds the view before it executes


@pytest.mark.parametrize("call", ["predict(1, 2)", "recommend(1)", "predict_pairs('ratings')"])
def test_macro_fails_if_another_file_is_the_default_database(untrained_template, client, call):
    with recsql.connect(shutil.copy(untrained_template, "open.duckdb")) as db:
        db.export("other.duckdb")
    shutil.copy("open.duckdb", "backup.duckdb")
    query = f'?SELECT prediction FROM "any name".{call}'
    attach = "ATTACH 'other.duckdb' AS o (READ_ONLY); ATTACH 'backup.duckdb' AS b (READ_ONLY)"
    create_wrapper = f'CREATE MACRO memory.wrapped() AS TABLE FROM "any name".{call}'
    queries = [
        attach,
        query,
        "USE o",
        query,
        "USE b",
        query,
        'USE "any name"',
        query,
        create_wrapper,
        "USE o",
    ]
    results = client([*queries, "?FROM memory.wrapped()"])
    for result in results[1:6:2]:
        assert 'Run USE "any name" first' in result
    assert results[7][0][0] >= 1
    assert "Run USE" in results[-1]


@pytest.mark.parametrize("relation_type", ["TABLE", "VIEW"])
@pytest.mark.parametrize("row", ["'99' AS item_id, 'Not ours' AS title", "1 AS item_id", "2 AS n"])
def test_temporary_tables_do_not_shadow_the_files_tables(
    untrained_template, client, relation_type, row
):
    shutil.copy(untrained_template, "open.duckdb")
    queries = [f"FROM {name} ORDER BY ALL" for name in ("top_items", "predictions", "recommend(3)")]
    create_shadowing_relations = "; ".join(
        f"CREATE TEMP {relation_type} {name} AS SELECT {row}" for name in ("items", "ratings")
    )
    results = client(['USE "any name"', *queries, create_shadowing_relations, *queries])
    assert flatten_row(row for rows in results[5:] for row in rows) == pytest.approx(
        flatten_row(row for rows in results[1:4] for row in rows)
    )


def test_only_unfiltered_queries_of_a_large_view_are_rejected(db, client):
    db.config("ranking", "popularity")
    db.load(make_ratings_frame({(str(n // 2), str(n * 7 % 20_000)): n % 5 for n in range(30_000)}))
    db.close()
    setup_script = """
        USE "any name";
        CREATE TEMP TABLE customers AS SELECT range AS customer, 7 AS item_id FROM range(3);
        CREATE TEMP VIEW renamed AS SELECT user_id AS renamed_id, prediction FROM predictions;
        CREATE TEMP VIEW aliased (u, prediction) AS SELECT user_id, prediction FROM predictions;
        CREATE TEMP VIEW nested AS FROM renamed;
        CREATE TEMP VIEW filtered AS FROM predictions WHERE user_id IN ('1', '900')
    """
    unbounded_queries = [
        "predictions",
        "predictions WHERE prediction > 4",
        "predictions JOIN customers ON user_id = customer",
        "predictions WHERE user_id IN (SELECT customer FROM customers)",
        "predictions WHERE user_id <> 1",
        "predictions WHERE (user_id, item_id) IN ((1, 7), (2, 9))",
        "nested /* WHERE renamed_id = 1 */",
    ]
    bounded_queries = [
        "predictions WHERE user_id IN (1, 2, 3000)",
        "predictions WHERE 7 = item_id OR 9 = item_id",
        "predictions WHERE user_id BETWEEN 5 AND 6",
        "predictions JOIN customers ON user_id = customer WHERE customer = 1",
        "nested WHERE renamed_id = 1",
        "filtered",
        "(SELECT user_id u, prediction FROM predictions) WHERE u = 1",
        "aliased WHERE u = BIGINT '1'",
        "predictions WHERE '1'::BIGINT = user_id",
        "predictions WHERE user_id = abs(-1)",
    ]
    _, *results = client(
        [
            setup_script,
            *(
                f"?SELECT max(prediction) FROM {query}"
                for query in unbounded_queries + bounded_queries
            ),
        ]
    )
    assert ["predict_pairs" in result for result in results[: len(unbounded_queries)]] == [
        True
    ] * len(unbounded_queries)
    assert [result for result in results[len(unbounded_queries) :] if isinstance(result, str)] == []


def test_unknown_method_error_lists_the_methods(films):
    with duckdb.connect(films) as client, pytest.raises(duckdb.Error, match="slope-one-bipolar"):
        client.execute("FROM predict('U1', 'Batman', method := 'slop')")


def test_every_public_object_has_a_comment(db):
    public_objects = db.sql("""
        SELECT comment FROM duckdb_views WHERE schema_name = 'main'
        UNION ALL SELECT comment FROM duckdb_tables WHERE schema_name = 'main' AND NOT temporary
        UNION ALL SELECT comment FROM duckdb_functions() WHERE schema_name = 'main' AND NOT internal
    """)
    assert len(public_objects) > len(VIEWS)
    assert public_objects.comment.notna().all()


def test_id_columns_are_integers_until_a_text_id_is_loaded(db):
    db.load(make_ratings_frame({("7", "1"): 1, ("7", "2"): 2}))
    assert to_tuples(db.sql("SELECT user_id FROM user_bias")) == [(7,)]
    db.load(make_ratings_frame({("007", "1"): 3, ("1e5", "1"): 4}))
    assert sorted(db.sql("FROM user_bias").user_id) == ["007", "1e5", "7"]
    assert to_tuples(db.sql("SELECT item_id FROM item_bias ORDER BY 1")) == [(1,), (2,)]
    assert db.predict(7, "02").method[0] == "baseline"
