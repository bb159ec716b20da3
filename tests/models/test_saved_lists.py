"""Pruning of the saved lists in `recommendations`, and the reporting of their age."""

import shutil
from datetime import UTC, datetime, timedelta

import pytest
from helpers import (
    make_random_ratings,
    make_ratings_frame,
    run_external_sql,
    run_json_command,
    to_tuples,
)

import recsql

RATINGS = make_random_ratings(users=8, items=12, density=0.4)


@pytest.fixture(scope="module")
def ratings_template(create_template):
    """A file with RATINGS."""
    return create_template(RATINGS)


@pytest.fixture
def db(ratings_template):
    with recsql.connect(shutil.copy(ratings_template, "open.duckdb")) as db:
        yield db


def read_saved_pairs(db):
    return to_tuples(db.sql("SELECT user_id, item_id FROM recommendations ORDER BY user_id, rank"))


def insert_externally_and_rebuild(db, user, item):
    run_external_sql("open.duckdb", f"INSERT INTO ratings VALUES ('{user}', '{item}', 3, NULL)")
    db.refresh(full=True)


@pytest.mark.parametrize(
    "add_rating",
    [
        lambda db, user, item: db.rate(user, item, 3),
        lambda db, user, item: db.load(make_ratings_frame({(user, item): 3})),
        lambda db, user, item: db.sql(f"INSERT INTO ratings VALUES ({user}, {item}, 3, NULL)"),
        insert_externally_and_rebuild,
    ],
)
def test_rated_item_is_pruned_from_the_saved_list(db, add_rating):
    db.recommend(all=True, n=3, save=True)
    first_pair, *remaining_pairs = read_saved_pairs(db)
    add_rating(db, *first_pair)
    assert read_saved_pairs(db) == remaining_pairs
    assert list(db.sql(f"FROM recommendations WHERE user_id = '{first_pair[0]}'")["rank"]) == [1, 2]
    assert db.status().changes_since_lists[0] == 1


@pytest.mark.parametrize("replace", [True, False])
def test_removed_users_and_items_are_pruned(db, replace):
    db.recommend(all=True, n=12, save=True)
    original_pairs = read_saved_pairs(db)
    if replace:
        db.load(
            make_ratings_frame({p: r for p, r in RATINGS.items() if "3" not in p}), replace=True
        )
    else:
        db.sql("DELETE FROM ratings WHERE '3' IN (user_id, item_id)")
    assert (
        read_saved_pairs(db)
        == [pair for pair in original_pairs if "3" not in pair]
        != original_pairs
    )


def test_status_and_export_report_the_age_of_saved_lists(cli, films):
    assert run_json_command(cli, "status")[0]["lists_saved_at"] is None
    cli("recommend", "--all", "--save")
    cli("rate", "U4", "Batman", 2)
    run_external_sql(films, "UPDATE ratings SET rating = 5 WHERE user_id = 'U2'")
    [status] = run_json_command(cli, "status")
    saved_at = datetime.fromisoformat(status["lists_saved_at"]).replace(tzinfo=UTC)
    assert timedelta(0) < datetime.now(UTC) - saved_at < timedelta(minutes=10)
    assert status["changes_since_lists"] == 3
    stderr = cli("export", "copy.duckdb").stderr
    assert f"{saved_at:%Y-%m-%d %H:%M} UTC; 3 ratings changed since" in stderr
