"""Fewer than 100 ratings, all from 1 to 5, have the scale 1 to 5."""

import pytest
from helpers import make_ratings_frame, to_tuples, write_file


def get_scale(db):
    assert db.check().empty
    return to_tuples(db.status()[["scale_low", "scale_high"]])[0]


@pytest.mark.parametrize(
    ("ratings", "expected"), [((2, 3), (1, 5)), ((0.5, 3), (0.5, 3)), ((2, 5.5), (2, 5.5))]
)
def test_scale_inferred_from_few_ratings(db, ratings, expected):
    db.load(make_ratings_frame({("a", item): rating for item, rating in enumerate(ratings)}))
    assert get_scale(db) == expected


def test_a_configured_scale_and_implicit_feedback_are_unaffected(db):
    assert db.load(write_file("a,x\nb,y"), implicit=True).scale == (1, 1)
    assert db.check().empty
    db.load(write_file("a,x,2\nb,y,3"), replace=True, scale=(2, 4))
    assert get_scale(db) == (2, 4)


def test_scale_changes_when_the_rating_count_crosses_100(db):
    db.load(make_ratings_frame({(n // 10, n % 10): 2 + n % 3 for n in range(99)}))
    assert get_scale(db) == (1, 5)
    db.rate(9, 9, 3)
    assert get_scale(db) == (2, 4)
    db.unrate(9, 9)
    assert get_scale(db) == (1, 5)
