"""The deviation, bias and similarity views equal the reference implementation."""

import pytest
from helpers import (
    assert_predictions,
    make_random_ratings,
    make_ratings_frame,
    rating_tables,
    to_tuples,
)
from hypothesis import given
from reference.predictions import Reference, compute_mean, compute_similarities

stored_and_live = pytest.mark.parametrize("pair_budget", [100_000, 0])


@pytest.fixture
def db(db):
    db.config("ranking", "popularity")  # fits no item weights, which these tests do not read
    return db


@given(ratings=rating_tables())
def test_similarities_equal_the_reference(db, ratings):
    db.load(make_ratings_frame(ratings), replace=True)
    reference = Reference(ratings)
    for view, vectors in (
        ("user_similarity", reference.by_user),
        ("item_similarity", reference.by_item),
    ):
        actual = {(str(a), str(b)): rest for a, b, *rest in to_tuples(db.sql(f"FROM {view}"))}
        assert set(actual) == {
            (a, b)
            for a in vectors
            for b in vectors
            if a != b and vectors[a].keys() & vectors[b].keys()
        }
        for (a, b), values in actual.items():
            expected = [
                float("nan") if v is None else v
                for v in compute_similarities(vectors[a], vectors[b]).values()
            ]
            assert values == pytest.approx(expected, abs=1e-9, nan_ok=True)
        assert db.sql(f"FROM {view} WHERE isnan(cosine) OR isnan(pearson)").empty


@stored_and_live
@given(ratings=rating_tables())
def test_deviations_and_biases_equal_the_reference(db, pair_budget, ratings):
    db.config("pair_budget", pair_budget)
    db.load(make_ratings_frame(ratings), replace=True)
    reference = Reference(ratings)
    actual = {(str(j), str(i)): rest for j, i, *rest in to_tuples(db.sql("FROM deviations"))}
    items = reference.by_item
    assert set(actual) == {
        (j, i) for j in items for i in items if j != i and reference.list_differences(j, i)
    }
    for (j, i), values in actual.items():
        differences_by_polarity = [
            reference.list_differences(j, i, polarity) for polarity in (None, 1, -1)
        ]
        expected = [
            n
            for differences in differences_by_polarity
            for n in (
                float(compute_mean(differences)) if differences else float("nan"),
                len(differences),
            )
        ]
        assert values == pytest.approx(expected, abs=1e-9, nan_ok=True)
    for view, vectors in (("user_bias", reference.by_user), ("item_bias", items)):
        biases = {str(key): bias for key, bias, _ in to_tuples(db.sql(f"FROM {view}"))}
        assert biases == pytest.approx(
            {k: float(reference.compute_bias(v)) for k, v in vectors.items()}
        )


@stored_and_live
def test_deviations_across_block_and_bitmask_word_boundaries(db, pair_budget):
    db.config("pair_budget", pair_budget)
    ratings = make_random_ratings(users=4, items=300, density=0.5)
    db.load(make_ratings_frame(ratings))
    reference = Reference(ratings)
    pair_count = sum(
        len(user_history) * (len(user_history) - 1) for user_history in reference.by_user.values()
    )
    assert to_tuples(db.sql("SELECT sum(card) FROM deviations")) == [(pair_count,)]
    assert_predictions(
        db.sql("FROM predictions WHERE item_id IN (0, 256, 299)"), reference, "slope-one-weighted"
    )


def test_deviations_become_live_when_pair_budget_is_exceeded(db):
    db.config("ranking", "item-ridge")  # so that `check` covers the weights too
    ratings = {("a", "1"): 1, ("a", "2"): 2, ("a", "3"): 4, ("b", "1"): 2}
    db.config("pair_budget", 3)
    db.load(make_ratings_frame(ratings))
    assert db.status().deviations[0] == "stored"
    for user, item, rating in (("a", "4", 5), ("b", "2", 1)):
        db.rate(user, item, rating)
        ratings[user, item] = rating
        assert db.status().deviations[0] == "live"
        assert_predictions(db.sql("FROM predictions"), Reference(ratings), "slope-one-weighted")
    assert db.check().empty
