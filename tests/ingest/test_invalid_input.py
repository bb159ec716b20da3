"""Invalid input raises an error that gives its location and cause, and changes nothing."""

import pandas as pd
import pytest
from helpers import FILMS, make_ratings_frame, read_stored_ratings, write_file

import recsql


@pytest.fixture
def films_db(films):
    with recsql.connect(films) as db:
        yield db


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [
        ("a,x,1\nb,x,good", "ratings.csv, line 2: the rating 'good' is not a finite number"),
        ("user,item,rating\n\na,x,1\n\nb,x,inf", "line 5: the rating 'inf'"),
        ("a,x,1\nb,x,-inf", "line 2: the rating '-inf'"),
        ("a,x,1\nb,x,1e999", "line 2: the rating '1e999'"),
        ('"a",x,1\n\n" ",x,2', "line 3: the user id is missing"),
        ("a,x,1\nb,,2", "line 2: the item id is missing"),
        ("a,x,1\nb,x", "line 2: 'b,x' does not have the 3 columns"),
        ("a,x,1\nb,x,3,5", "line 2: 'b,x,3,5' does not have the 3 columns"),
        ('a,x,1\n"b,x,2\nc,x,3', "line 2: .* has a misplaced quote"),
        ("a,x,1\nb,x,11", "line 2: the rating 11 is outside the scale 0 to 10"),
        ("", "ratings.csv is empty"),
        ("\n \n", "ratings.csv is empty"),
    ],
)
def test_invalid_file_is_reported_and_changes_nothing(films_db, content, expected_message):
    initial_status = films_db.status()
    with pytest.raises(recsql.RecsqlError, match=expected_message):
        films_db.load(write_file("z,x,1", "good.csv"), write_file(content), scale=(0, 10))
    assert read_stored_ratings(films_db) == FILMS
    assert films_db.status().equals(initial_status)


def test_missing_file_error_names_the_path(cli):
    assert "nowhere.csv: No such file" in cli("load", "nowhere.csv", exit_code=1).stderr


def test_predict_on_an_empty_database_suggests_load(db):
    with pytest.raises(recsql.RecsqlError, match="recsql load"):
        db.predict("a", "x")


def test_read_only_connection_rejects_load(films):
    with (
        recsql.connect(films, read_only=True) as db,
        pytest.raises(recsql.RecsqlError, match="read-only"),
    ):
        db.load(make_ratings_frame(FILMS))


def test_python_argument_types_are_validated(films_db):
    for call in (
        lambda: films_db.rate([1, 2], "x", 3),
        lambda: films_db.top(n="3"),
        lambda: films_db.load({"a": 1}),
    ):
        with pytest.raises(recsql.UsageError):
            call()
    assert films_db.predict(item="Spiderman", given=pd.Series({"Batman": 2})).prediction[0] == 3.5
