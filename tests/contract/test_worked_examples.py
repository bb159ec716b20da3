"""Small examples whose results can be computed by hand."""

import pytest
from helpers import FILMS, make_ratings_frame, read_stored_ratings, to_tuples, write_file

from recsql.tracking import duplicates


@pytest.fixture
def db(db):
    db.config("ranking", "popularity")  # fits no item weights, which these tests do not read
    return db


def test_deviations_and_predictions_of_the_three_film_example(db):
    db.load(make_ratings_frame(FILMS))
    actual = db.sql("SELECT other_item_id, dev, card FROM deviations WHERE item_id = 'Spiderman'")
    assert sorted(to_tuples(actual)) == [("Batman", 1.5, 2), ("Harry Potter", -1, 1)]
    assert db.predict("U3", "Spiderman").prediction[0] == pytest.approx(10 / 3)
    assert db.predict("U3", "Spiderman", method="slope-one").prediction[0] == 3.25


HALF_STAR_RATINGS = "a,x,1.0 a,y,1.5 b,x,2.0"
DIFFERENT_MEAN_RATINGS = "a,x,1 a,y,2 b,x,1 b,z,5"
BIPOLAR_RATINGS = "a,x,5 a,y,4 a,z,1 a,w,2 b,x,4 b,z,2 b,w,1"


@pytest.mark.parametrize(
    ("ratings", "method", "expected"),
    [
        (HALF_STAR_RATINGS, "slope-one", 2.5),
        (HALF_STAR_RATINGS, "slope-one-mean", 2.5),
        (HALF_STAR_RATINGS, "slope-one-weighted", 2.5),
        ("a,x,1 a,y,5 b,x,5", None, 5),
        ("a,x,8 a,y,9 b,x,8", None, 9),
        (DIFFERENT_MEAN_RATINGS, "slope-one", 2),
        (DIFFERENT_MEAN_RATINGS, "slope-one-mean", 4),
        (BIPOLAR_RATINGS, "slope-one-bipolar", 3),
        (BIPOLAR_RATINGS, None, 11 / 3),
    ],
)
def test_slope_one_edge_cases(db, ratings, method, expected):
    db.load(write_file(ratings.replace(" ", "\n")))
    assert db.predict("b", "y", method=method).prediction[0] == pytest.approx(expected)


def test_last_duplicate_rating_is_stored(db):
    db.load(write_file("a,x,1\na,y,2\nb,x,2\na,x,5"))
    assert read_stored_ratings(db) == {("a", "x"): 5, ("a", "y"): 2, ("b", "x"): 2}


def test_duplicates_are_found_in_every_slice(db, monkeypatch):
    monkeypatch.setattr(duplicates, "_SLICE_ROWS", 20)
    db.load(write_file("".join(f"{n % 50},x,{n // 50}\n" for n in range(100))))
    assert read_stored_ratings(db) == {(str(n), "x"): 1 for n in range(50)}


def test_rating_at_the_user_mean_is_neither_liked_nor_disliked(db):
    db.load(write_file("a,x,0.1\na,y,0.2\na,z,0.3"))
    assert to_tuples(db.sql("SELECT sum(like_card), sum(dislike_card) FROM deviations")) == [(0, 0)]


def test_similarity_measures_of_two_users(db):
    db.load(write_file("a,1,1\na,4,1\na,5,3\nb,1,1\nb,3,2\nb,4,2"))
    [actual] = to_tuples(
        db.sql("SELECT jaccard, cosine, pearson FROM user_similarity WHERE user_id = 'a'")
    )
    assert actual == pytest.approx((0.5, 0.3015, 0.3162), abs=1e-4)
