"""The contract of every ranker. A new file in sql/rankers/ is tested automatically."""

import shutil
from functools import cache

import pytest
from helpers import make_random_ratings, make_ratings_frame, rating_tables, to_tuples
from hypothesis import given
from hypothesis import strategies as st
from reference.predictions import Reference
from reference.rankings import REFERENCE_RANKERS, build_full_list

import recsql
from recsql.registry import method_registry

SETTINGS = [
    {"peers": 200, "popularity_penalty": 0.2, "ridge_neighbours": 100, "second_hop": 0},
    {"peers": 2, "popularity_penalty": -0.5, "ridge_neighbours": 3, "second_hop": 1},
]
RATINGS = make_random_ratings(users=14, items=12, density=0.5)

every_ranking = pytest.mark.parametrize("ranking", method_registry.RANKERS)


@pytest.fixture(scope="module")
def build_template(templates, tmp_path_factory):
    """A function that builds a file with RATINGS and item weights, once for each configuration."""

    @cache
    def build_file(*setting_items):
        path = tmp_path_factory.mktemp("rankers") / "template.duckdb"
        with recsql.connect(shutil.copy(templates / "empty.duckdb", path)) as db:
            for name, value in setting_items:
                db.config(name, value)
            db.load(make_ratings_frame(RATINGS))
        return path

    return build_file


@pytest.fixture
def ranked_db(build_template, ranking, settings):
    with recsql.connect(shutil.copy(build_template(*settings.items()), "open.duckdb")) as db:
        db.config("ranking", ranking)
        yield db


def assert_list_equals_reference(actual, reference, user, ranking, **settings):
    expected = build_full_list(
        reference, user, REFERENCE_RANKERS[ranking](reference, user, **settings)
    )
    assert dict(to_tuples(actual[["item_id", "score"]])) == pytest.approx(
        {item: score for item, (score, _) in expected.items()}, abs=1e-6
    )
    assert list(actual.source) == [ranking if expected[j][1] else "top" for j in actual.item_id]
    assert actual.score.round(9).is_monotonic_decreasing
    assert list(actual["rank"]) == list(range(1, len(actual) + 1))


@given(ratings=rating_tables(), settings=st.sampled_from(SETTINGS))
def test_lists_equal_the_reference(db, ratings, settings):
    # Under popularity, and with the weight rankers adjacent, each example fits the weights once.
    db.config("ranking", "popularity")
    if db.config("peers").value[0] != str(settings["peers"]) or not db.status().ratings[0]:
        for name, value in settings.items():
            db.config(name, value)
    db.load(make_ratings_frame(ratings), replace=True)
    reference = Reference(ratings)
    for ranking in sorted(method_registry.RANKERS, key=method_registry.WEIGHT_RANKERS.__contains__):
        db.config("ranking", ranking)
        lists = db.recommend(all=True, n=99)
        for user in reference.users:
            assert_list_equals_reference(
                lists[lists.user_id == user], reference, user, ranking, **settings
            )


@every_ranking
@pytest.mark.parametrize("settings", SETTINGS)
def test_every_list_interface_equals_the_reference(ranked_db, ranking, settings):
    reference = Reference(RATINGS)
    for actual in (ranked_db.recommend(3, n=99), ranked_db.sql("FROM recommend(3, n := 99)")):
        assert_list_equals_reference(actual, reference, "3", ranking, **settings)
    reference.add_anonymous_user("anonymous", given_ratings := {"0": 5, "1": 1, "2": 4})
    from_sql = ranked_db.sql(
        "FROM recommend_given([0, 1, 2, 404], ratings := [5, 1, 4, 2], n := 99)"
    )
    for actual in (ranked_db.recommend(given=given_ratings, n=99), from_sql):
        assert_list_equals_reference(actual, reference, "anonymous", ranking, **settings)
    view = ranked_db.sql("FROM recommendation_scores ORDER BY user_id, score DESC, item_id").astype(
        str
    )
    lists = ranked_db.recommend(all=True, n=99).query("source != 'top'")
    assert to_tuples(view[["user_id", "item_id"]]) == to_tuples(lists[["user_id", "item_id"]])
    assert list(view.score.astype(float)) == pytest.approx(list(lists.score))


@every_ranking
@pytest.mark.parametrize("user_options", [{"user": 3}, {"given": {0: 5, 1: 1, 2: 4}}])
@pytest.mark.parametrize("settings", SETTINGS[:1], ids=["defaults"])
def test_contributions_sum_to_the_score(ranked_db, user_options):
    for item, score in to_tuples(ranked_db.recommend(n=3, **user_options)[["item_id", "score"]]):
        assert ranked_db.explain(
            item=item, ranking=True, **user_options
        ).contribution.sum() == pytest.approx(score)
