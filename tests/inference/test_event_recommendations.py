"""Recommendations from events: strengths, trends, repeats, carts and events inserted with SQL."""

import random
import shutil
from datetime import datetime, timedelta
from functools import cache

import duckdb
import pandas as pd
import pytest
from helpers import (
    make_random_log,
    make_random_ratings,
    make_ratings_frame,
    run_external_sql,
    run_json_command,
    to_tuples,
    write_file,
)
from reference.events import Event, compute_event_scores, compute_strengths, compute_trends

import recsql

START_TIME = datetime(2024, 1, 1)
# The default (half-life, repeat weight, lift exponent) for each value of `repeats`.
DEFAULT_HYPERPARAMETERS = {False: (365, 0.6, 0.3), True: (365, 10, 0)}


def load_events(db, log, **options):
    return db.load(pd.DataFrame([Event(*event) for event in log]), implicit=True, **options)


@pytest.fixture(scope="module")
def build_template(templates, tmp_path_factory):
    """A function that builds a file with a random event log, once for each seed."""

    @cache
    def build_file(seed):
        path = tmp_path_factory.mktemp("events") / "template.duckdb"
        with recsql.connect(shutil.copy(templates / "empty.duckdb", path)) as db:
            load_events(db, make_random_log(seed))
        return path

    return build_file


@pytest.fixture
def seed():
    return 0


@pytest.fixture
def random_log_db(build_template, seed):
    with recsql.connect(shutil.copy(build_template(seed), "open.duckdb")) as db:
        yield db


@pytest.fixture(scope="module")
def no_repeats_template(templates, tmp_path_factory):
    """A file with an order log in which no user buys an item twice."""
    path = tmp_path_factory.mktemp("events") / "template.duckdb"
    with recsql.connect(shutil.copy(templates / "empty.duckdb", path)) as db:
        load_events(db, make_order_log(has_repeats=False))
    return path


@pytest.fixture
def no_repeats_db(no_repeats_template):
    with recsql.connect(shutil.copy(no_repeats_template, "open.duckdb")) as db:
        yield db


def read_stored_events():
    """Return the events in open.duckdb, in which the lines of each order have been merged."""
    with recsql.connect("open.duckdb", answer=list) as tuple_db:
        return [Event(*row) for row in tuple_db.sql("FROM events")]


def read_item_weights(db):
    return {(str(i), str(j)): w for i, j, w in to_tuples(db.sql("FROM _recsql.item_weights"))}


def get_ranked_scores(result):
    """Return {item: score} for the rows that are not backfilled from `top`."""
    ranked = result[result.source != "top"] if "source" in result else result
    return {str(item): score for item, score in to_tuples(ranked[["item_id", "score"]])}


@pytest.mark.parametrize("seed", range(3))
def test_every_list_interface_equals_the_reference(random_log_db):
    log = read_stored_events()
    item_weights = read_item_weights(random_log_db)
    for repeats in (False, True):
        random_log_db.config("repeats", repeats)
        all_lists = random_log_db.recommend(all=True, n=99)
        for user in "123":
            expected = compute_event_scores(
                log, item_weights, user, repeats, *DEFAULT_HYPERPARAMETERS[repeats]
            )
            assert expected
            for result in (
                random_log_db.recommend(user, n=99),
                all_lists[all_lists.user_id == user],
                random_log_db.sql(f"FROM recommend({user}, n := 99)"),
                random_log_db.sql(f"FROM recommendation_scores WHERE user_id = {user}"),
            ):
                assert get_ranked_scores(result) == pytest.approx(expected, abs=1e-9)
        item, score = max(expected.items(), key=lambda pair: pair[1])
        assert random_log_db.explain(user, item).contribution.sum() == pytest.approx(score)
        item_rows = all_lists[(all_lists.item_id == item) & (all_lists.source != "top")]
        audience = dict(to_tuples(random_log_db.audience(item, n=99)[["user_id", "score"]]))
        assert audience == pytest.approx(dict(to_tuples(item_rows[["user_id", "score"]])))
    shares = {item: share for item, (_, share) in compute_trends(log).items()}
    assert get_ranked_scores(random_log_db.top(99, trending=True)) == pytest.approx(shares)
    undecayed_strengths = {
        pair: strength
        for pair, (strength, _) in compute_strengths(log, 1e99).items()
        if strength > 0
    }
    assert set(to_tuples(random_log_db.sql("SELECT user_id, item_id FROM ratings"))) == set(
        undecayed_strengths
    )
    user_count = len({user for user, _ in undecayed_strengths})
    user_share = (
        sum(min(strength, 1) for (_, item), strength in undecayed_strengths.items() if item == "1")
        / user_count
    )
    assert get_ranked_scores(random_log_db.top(99))["1"] == pytest.approx(user_share)
    assert random_log_db.check().empty


def test_half_life_and_event_weights_change_the_strengths(random_log_db):
    log = read_stored_events()
    random_log_db.config("half_life", 10)
    random_log_db.config("event_weights", "View=4, purchase=2")
    event_weights = {"view": 4, "cart": 3, "purchase": 2, None: 2, "refund": 0}
    expected = {
        i: strength
        for (x, i), (strength, _) in compute_strengths(log, 10, weights=event_weights).items()
        if x == "1"
    }
    terms = random_log_db.explain(1, random_log_db.recommend(1).item_id[0])
    assert len(terms) > 2
    assert list(terms.rating) == pytest.approx([expected[item] for item in terms.id])
    for name, value in (("event_weights", "view"), ("half_life", 0), ("repeats", "maybe")):
        with pytest.raises(recsql.UsageError, match=f"`{name}` must be"):
            random_log_db.config(name, value)


def test_return_cancels_only_earlier_purchases(db):
    earlier, later = START_TIME, START_TIME + timedelta(1)
    log = [("x", 2, earlier), ("x", -2, later), ("y", -1, earlier), ("y", 1, later)]
    load_events(db, [("a", item, None, units, time) for item, units, time in log])
    assert list(db.sql("FROM ratings").item_id) == ["y"]


def test_viewed_item_is_recommended_only_if_the_log_has_purchases(db):
    load_events(
        db, [("a", "x", "view"), ("a", "y", "click"), ("b", "x", "view"), ("b", "z", "view")]
    )
    assert list(db.recommend("a").item_id) == ["z"]
    load_events(db, [("a", "y", "buy"), ("a", "z", "dislike")])
    assert list(db.recommend("a").item_id) == ["x"]


def test_untimed_events_rank_like_constant_ratings(db):
    constant_ratings = make_ratings_frame(make_random_ratings(30, 20, 0.3)).assign(rating=5)
    db.load(constant_ratings)
    rating_lists = db.recommend(all=True, n=3)
    db.load(constant_ratings, implicit=True, replace=True)
    assert list(db.recommend(all=True, n=3).score) == pytest.approx(list(rating_lists.score))
    db.load(constant_ratings, replace=True)
    assert db.recommend(all=True, n=3).item_id.equals(rating_lists.item_id)


def test_cart_recommendations_use_orders_then_fall_back_to_users(db):
    log = []
    for user in range(12):
        log += [(user, "pen", None, 1, None, "1"), (user, "ink", None, 1, None, "1")] * (user < 4)
        log += [(user, "pen", None, 1, None, "2"), (user, "lamp", None, 1, None, "3")]
    load_events(db, log)
    assert list(db.similar("pen").item_id) == ["ink"]
    assert db.recommend(given=["pen"]).item_id[0] == "ink"
    assert db.sql("FROM recommend_given(['pen'])").item_id[0] == "ink"
    assert (
        db.sql("FROM related_items WHERE item_id = 'lamp' AND rank = 1").other_item_id[0] == "pen"
    )


@pytest.mark.parametrize("user", ["1", "999", "a text id"])
def test_event_inserted_with_sql_applies_without_a_refresh(random_log_db, user):
    top_item = random_log_db.recommend(user).item_id[0]
    row = f"('{user}', '{top_item}', 500)"
    run_external_sql(
        "open.duckdb", f"INSERT INTO events (user_id, item_id, quantity) VALUES {row}, {row}"
    )
    scores = get_ranked_scores(random_log_db.recommend(user, n=99))
    assert scores
    assert top_item not in scores
    random_log_db.close()
    with duckdb.connect() as client:
        client.execute("ATTACH 'open.duckdb' AS r (READ_ONLY); CREATE TABLE events (other INT)")
        if user.isdecimal():
            view = client.sql(f"FROM r.recommendation_scores WHERE user_id = {user}").df()
            assert get_ranked_scores(view) == pytest.approx(scores)
        client.execute("CREATE TEMP TABLE events (user_id INT); USE r")
        assert get_ranked_scores(
            client.sql(f"FROM recommend('{user}', n := 99)").df()
        ) == pytest.approx(scores)
        assert client.sql("FROM r.recommendation_scores WHERE user_id = 2").fetchall()
    with recsql.connect("open.duckdb") as db:
        db.refresh()
        assert db.check().empty


def test_outlier_event_time_does_not_empty_other_users_lists(random_log_db):
    random_log_db.record(1, 1)
    random_log_db.refresh(full=True)
    assert len(get_ranked_scores(random_log_db.recommend(2, n=99))) > 2


def make_order_log(has_repeats):
    """Return weekly purchases by users who each buy from one of four item categories.

    With `has_repeats`, each user also buys the same two items every week.
    """
    rng, log = random.Random(0), []
    for user in range(80):
        category_items = [str(100 * (user % 4) + n) for n in range(25)]
        repeated_items = rng.sample(category_items, 2)
        for week, item in enumerate(rng.sample(category_items, 15)):
            for purchased_item in [item, *repeated_items * has_repeats]:
                log.append(
                    (
                        user,
                        purchased_item,
                        None,
                        1,
                        START_TIME + timedelta(7 * week + rng.random() * 7),
                    )
                )
    return log


def test_repeat_weight_is_fitted_to_the_log(no_repeats_db):
    assert "habit 0," in no_repeats_db.status().leaning_with_repeats[0]
    load_events(no_repeats_db, make_order_log(has_repeats=True), replace=True)
    assert "habit 0," not in no_repeats_db.status().leaning_with_repeats[0]
    ndcg = no_repeats_db.evaluate(by_time=True).set_index(["method", "repeats"]).ndcg
    assert ndcg["item-ridge", True] >= ndcg["own-most-bought", True] > 2 * ndcg["trending", True]
    assert ndcg["item-ridge", False] > 2 * ndcg["popularity", False]


def test_fitted_lift_exponent_favours_the_current_season(db):
    rng, log = random.Random(0), []
    for user in range(150):
        for day in rng.sample(range(200), 8):
            log.append(
                (user, day // 50 * 15 + rng.randrange(15), None, 1, START_TIME + timedelta(day))
            )
    load_events(db, log)
    assert "trend 0.3" not in db.status().leaning[0]
    assert min(map(int, db.recommend(all=True, n=3).item_id)) >= 45
    assert min(map(int, db.top(trending=True).item_id)) >= 45


def test_trending_and_repeats_work_on_ratings(db):
    old_ratings = [f"{user},classic,5,2020-01-01" for user in range(9)]
    db.load(
        write_file(
            "\n".join(
                [*old_ratings, "1,new,5,2024-01-01", "2,flop,1,2024-01-01", "3,flop,1,2024-01-01"]
            )
        )
    )
    assert list(db.top(trending=True).item_id) == ["new", "classic", "flop"]
    assert list(db.recommend(1, repeats=True).item_id.sort_values()) == ["classic", "flop", "new"]


@pytest.mark.parametrize("load_options", [[], ["--implicit"]])
def test_delisted_items_are_excluded_until_reloaded(cli, load_options):
    make_ratings_frame(make_random_ratings(20, 8, 0.5)).to_csv("log.csv", index=False)
    full_catalogue = write_file("id,title\n" + "\n".join(f"{n},T{n}" for n in range(8)), "all.csv")
    cli("load", "log.csv", "--items", full_catalogue, *load_options)
    cli("recommend", "--all", "--save")
    cli("load", "--items", write_file("id,title\n0,T0\n1,T1\n2,T2", "few.csv"), "--replace")
    commands = [
        ["recommend", "--all"],
        ["recommend", "--all", "--exclude", 0],
        ["top"],
        ["similar", 0, "--similarity", "cosine"],
        *(
            ["sql", f"FROM {name}"]
            for name in ("recommendation_scores", "top_items", "recommend(99, exclude := [0])")
        ),
        ["sql", "SELECT other_item_id AS item_id FROM related_items"],
    ]
    for command in [*commands, ["sql", "FROM recommendations"]]:
        assert {int(row["item_id"]) for row in run_json_command(cli, *command)} & {0, 1, 2, 5} in (
            {0, 1, 2},
            {1, 2},
        )
    cli("load", "--items", full_catalogue)
    for command in commands:
        assert 5 in {int(row["item_id"]) for row in run_json_command(cli, *command)}


def test_content_method_recommends_an_item_without_events(db):
    items = write_file(
        "id,genres\nx,Noir|Film\ny,Farce|Film\nnew,Noir|Film\nodd,Opera", "items.csv"
    )
    load_events(db, [("a", "x"), ("b", "y")], items=items)
    result = db.recommend("a", method="content")
    assert (result.item_id[0], result.source[0], result.score[0]) == (
        "new",
        "content",
        pytest.approx(1),
    )
    assert db.explain("a", "y", method="content").contribution.sum() == pytest.approx(
        result.score[1]
    )
    assert db.sql("FROM recommend('a', method := 'content')").item_id[0] == "new"
    assert db.similar("new").item_id[0] == "x"
    with pytest.raises(recsql.RecsqlError, match="Rank by"):
        db.config("ranking", "slope-one")


def test_purchase_prunes_saved_lists_unless_saved_with_repeats(db):
    load_events(db, [("a", "x", "view"), ("a", "y", "buy"), ("b", "x", "buy"), ("b", "y", "buy")])
    assert to_tuples(db.recommend(all=True, save=True)[["user_id", "item_id"]]) == [("a", "x")]
    db.refresh(full=True)
    assert len(db.sql("FROM recommendations")) == 1
    db.record("a", "x", "buy")
    assert db.sql("FROM recommendations").empty
    db.recommend(all=True, save=True, repeats=True)
    db.record("a", "x", "buy")
    assert len(db.sql("FROM recommendations")) == 4


def test_events_round_trip_through_both_export_formats(no_repeats_db):
    expected = no_repeats_db.recommend(3, repeats=True)
    no_repeats_db.export("copy.duckdb")
    no_repeats_db.export_parquet("out")
    with recsql.connect("copy.duckdb") as exported, recsql.connect("served.duckdb") as imported:
        imported.import_models("out")
        for restored in (exported, imported):
            assert restored.sql("FROM events").equals(no_repeats_db.sql("FROM events"))
            pd.testing.assert_frame_equal(restored.recommend(3, repeats=True), expected)
            assert restored.check().empty
