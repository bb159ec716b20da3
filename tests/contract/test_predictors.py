"""The contract of every predictor. A new file in sql/predictors/ is tested automatically."""

import shutil
from functools import cache

import pandas as pd
import pytest
from helpers import assert_predictions, make_random_ratings, rating_tables, to_tuples
from hypothesis import given
from hypothesis import strategies as st
from reference.predictions import Reference
from reference.rankings import build_full_list, score_by_prediction

import recsql
from recsql.inference import pair_batches
from recsql.registry import method_registry
from recsql.training import trainer

KNN_SETTINGS = [
    {"similarity": "pearson", "k": 40, "shrinkage": 100},
    {"similarity": "cosine", "k": 2, "shrinkage": 0},
    {"similarity": "jaccard", "k": 1, "shrinkage": 3},
]

CATALOGUE = pd.DataFrame(
    [(item, "abc"[n % 3] + "|d" * (n % 2)) for n, item in enumerate(map(str, range(11)))],
    columns=["item_id", "genres"],
)

RATINGS = make_random_ratings(users=7, items=8, density=0.6)

# pair_budget selects stored or live deviations, which only the Slope One methods read.
METHODS_BY_PAIR_BUDGET = {
    1000: list(method_registry.PREDICTORS),
    0: method_registry.find_predictors_requiring(method_registry.Dependency.DEVIATIONS),
}
every_method = pytest.mark.parametrize(
    ("method", "pair_budget"),
    [(method, budget) for budget, methods in METHODS_BY_PAIR_BUDGET.items() for method in methods],
)


def group_methods_by_file():
    """Return {(is_trained, pair_budget): the methods that can be tested on such a file}."""
    groups = {}
    for pair_budget, methods in METHODS_BY_PAIR_BUDGET.items():
        for method in methods:
            groups.setdefault((method in trainer.METHODS, pair_budget), []).append(method)
    return groups


METHOD_GROUPS = group_methods_by_file()


@pytest.fixture(scope="module")
def build_template(templates, tmp_path_factory):
    """A function that builds a file with CATALOGUE and RATINGS, once for each argument tuple."""

    @cache
    def build_file(is_trained, pair_budget, ranking):
        path = tmp_path_factory.mktemp("predictors") / "template.duckdb"
        if ranking != "popularity":
            shutil.copy(build_file(is_trained, pair_budget, "popularity"), path)
            with recsql.connect(path) as db:
                db.config("ranking", ranking)
            return path
        shutil.copy(templates / ("trained.duckdb" if is_trained else "empty.duckdb"), path)
        with recsql.connect(path) as db:
            db.config("ranking", ranking)
            db.config("pair_budget", pair_budget)
            db.load(items=CATALOGUE)
            replace_ratings(db, RATINGS)
        return path

    return build_file


@pytest.fixture
def is_trained(method):
    return method in trainer.METHODS


@pytest.fixture
def ranking():
    """A ranking that fits no item weights, which predictions do not read."""
    return "popularity"


@pytest.fixture
def db(build_template, is_trained, pair_budget, ranking):
    template = build_template(is_trained, pair_budget, ranking)
    with recsql.connect(shutil.copy(template, "open.duckdb")) as db:
        yield db


def replace_ratings(db, ratings):
    """Replace the ratings through SQL. Unlike `load(replace=True)`, this does not retrain."""
    values = ", ".join(
        f"($${user}$$, $${item}$$, {rating}, NULL)" for (user, item), rating in ratings.items()
    )
    db.sql(f"DELETE FROM ratings; INSERT INTO ratings VALUES {values}")


def update_settings(db, settings):
    current = dict(to_tuples(db.config()[["name", "value"]]))
    for name, value in settings.items():
        if current[name] != str(value):
            db.config(name, value)


def make_all_pairs(ratings):
    users = [*sorted({user for user, _ in ratings}), "unknown user", "404"]
    items = [*sorted({item for _, item in ratings}), "unknown item", "404", "4"]
    return pd.DataFrame([(u, i) for u in users for i in items], columns=["user_id", "item_id"])


@pytest.mark.parametrize(("is_trained", "pair_budget"), METHOD_GROUPS)
@given(ratings=rating_tables(), settings=st.sampled_from(KNN_SETTINGS))
def test_predictions_equal_the_reference(db, is_trained, pair_budget, ratings, settings):
    replace_ratings(db, ratings)
    methods = METHOD_GROUPS[is_trained, pair_budget]
    if any("knn" in method or method == "blend" for method in methods):
        update_settings(db, settings)
    pairs = make_all_pairs(ratings)
    reference = Reference(ratings, **settings).read_stored_inputs(db)
    for method in methods:
        predictions = db.predict(pairs=pairs, method=method)
        assert to_tuples(predictions[["user_id", "item_id"]]) == to_tuples(pairs), method
        assert_predictions(predictions, reference, method)


@every_method
@pytest.mark.parametrize("ranking", ["item-ridge"])
def test_every_prediction_interface_equals_the_reference(db, method, pair_budget, monkeypatch):
    db.config("damping", 2)
    db.config("method", method)
    monkeypatch.setattr(pair_batches, "_BATCH_ROWS", 50)
    monkeypatch.setattr(pair_batches, "_SLICE_CELLS", 20)
    assert db.status().deviations[0] == ("stored" if pair_budget else "live")
    db.sql("CREATE TABLE pairs AS SELECT user_id, item_id FROM ratings UNION ALL VALUES ('x', '1')")
    reference = Reference(RATINGS, damping=2).read_stored_inputs(db)
    for predictions in (
        db.predict(3, 4),
        db.predict("unknown user", 4),
        db.predict(pairs=make_all_pairs(RATINGS)),
        db.sql("FROM predictions"),
        db.sql("FROM predictions WHERE user_id = 3"),
        db.sql("FROM predictions WHERE item_id = '4'"),
        db.sql("FROM predictions WHERE item_id IN (0, 4, 7)"),
        db.sql("FROM predictions WHERE user_id = 1 OR user_id > 4"),
        db.sql("SELECT p.* FROM (FROM pairs WHERE user_id <> 'x'), predict(user_id, item_id) AS p"),
        db.sql("FROM predict(3, '4')"),
        db.sql("FROM predict_pairs('pairs')"),
    ):
        assert_predictions(predictions, reference, method)
    for users, lists in (
        (["3"], db.recommend(3)),
        (reference.users, db.recommend(all=True)),
        (["3"], db.recommend(3, method=method)),
    ):
        unrated_pairs = {(user, item) for user in users for item in reference.by_item} - {*RATINGS}
        assert unrated_pairs
        assert unrated_pairs <= set(to_tuples(lists[["user_id", "item_id"]]))
        expected = [
            reference.predict(method, *pair)[0] for pair in to_tuples(lists[["user_id", "item_id"]])
        ]
        assert list(lists.prediction) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize(("is_trained", "pair_budget"), [(False, 1000)])
@given(ratings=rating_tables(), settings=st.sampled_from(KNN_SETTINGS[1:]))
def test_knn_predictions_do_not_depend_on_batch_limits(db, monkeypatch, ratings, settings):
    replace_ratings(db, ratings)
    update_settings(db, settings)
    monkeypatch.setattr(pair_batches, "_SLICE_CELLS", 8)
    pairs = make_all_pairs(ratings).sample(frac=0.4, random_state=0)
    reference = Reference(ratings, **settings)
    for limit in ("_MAX_MIRRORED_CELLS", "_MAX_IDS", None):
        with monkeypatch.context() as patch:
            if limit:
                patch.setattr(pair_batches, limit, 0)
            for method in ("item-knn", "user-knn"):
                assert_predictions(db.predict(pairs=pairs, method=method), reference, method)


@pytest.mark.parametrize(("method", "pair_budget"), [("slope-one-weighted", 0)])
@pytest.mark.parametrize(
    ("user_count", "item_count", "form"), [(3, 70, "factorised"), (70, 3, "plain")]
)
def test_live_deviations_use_the_cheaper_form(db, method, user_count, item_count, form):
    replace_ratings(db, ratings := make_random_ratings(user_count, item_count, density=0.8))
    db.sql("CREATE TABLE pairs AS SELECT user_id::INT user_id, item_id::INT item_id FROM ratings")
    assert db.sql("FROM _recsql.cheaper_form('pairs')").form[0] == form
    for predictions in (
        db.predict(pairs=make_all_pairs(ratings)),
        db.sql("FROM predict_pairs('pairs')"),
    ):
        assert len(predictions) >= len(ratings)
        assert_predictions(predictions, Reference(ratings), method)


@pytest.mark.parametrize("pair_budget", [1000])
@pytest.mark.parametrize(
    ("method", "form"), [(f.equals, f.form) for f in method_registry.FASTER_FORMS]
)
@given(ratings=rating_tables())
def test_faster_form_equals_the_plain_form(db, method, form, ratings):
    replace_ratings(db, ratings)
    query = """
        WITH all_pairs AS (
            SELECT users.id AS user_id, items.id AS item_id
            FROM _recsql.user_totals AS users, _recsql.item_totals AS items
        )
        SELECT user_id, item_id, unclipped, method, support
        FROM _recsql.pair_predictions('{}', '{}', 'all_pairs', '_recsql.interactions', '{}')
        ORDER BY ALL
    """
    for plan in ("stored", "anonymous"):
        plain, faster = (db.sql(query.format(method, name, plan)) for name in ("plain", form))
        pd.testing.assert_frame_equal(plain, faster, atol=1e-9, rtol=0, obj=f"plan {plan}")


@every_method
def test_list_ranked_by_prediction_equals_the_reference(db, method):
    reference = Reference(RATINGS).read_stored_inputs(db)
    lists = db.recommend(all=True, n=99, method=method)
    db.config("ranking", method)
    ranked = lists[lists.source == method]
    for condition, is_selected in (
        ("user_id = 3", ranked.user_id == "3"),
        ("item_id = 4", ranked.item_id == "4"),
    ):
        assert len(db.sql(f"FROM recommendation_scores WHERE {condition}")) == is_selected.sum()
    for user in reference.users:
        expected = build_full_list(reference, user, score_by_prediction(reference, user, method))
        assert dict(to_tuples(lists[lists.user_id == user][["item_id", "score"]])) == pytest.approx(
            {item: score for item, (score, _) in expected.items()}, abs=1e-9
        )


@every_method
def test_contributions_sum_to_the_unclipped_prediction(db, method):
    reference = Reference(RATINGS).read_stored_inputs(db)
    for user, item in (("1", "2"), ("3", "7"), ("unknown user", "0")):
        terms = db.explain(user, item, method=method)
        assert terms.contribution.sum() == pytest.approx(
            reference.predict_unclipped(method, user, item)
        )


@every_method
def test_anonymous_user_is_predicted_without_storing_ratings(db, method):
    ratings = make_random_ratings(users=9, items=8, density=0.7)
    replace_ratings(db, ratings)
    reference = Reference(ratings).read_stored_inputs(db)
    reference.add_anonymous_user("99", {"0": 5, "1": 1, "2": 4})
    assert_predictions(
        db.predict("99", 5, given={0: 5, 1: 1, 2: 4}, method=method), reference, method
    )
    assert db.status().ratings[0] == len(ratings)
