"""The `memory` and `threads` settings, the pair budget, and user clusters."""

import pytest
from helpers import (
    FILMS,
    assert_predictions,
    make_ratings_frame,
    make_two_cluster_ratings,
    read_stored_ratings,
    to_tuples,
    write_file,
)
from reference.predictions import Reference

import recsql
from recsql.lifecycle import initialization


def test_limits_apply_immediately_and_to_later_connections(films):
    limits_query = "SELECT current_setting('threads'), current_setting('memory_limit')"
    with recsql.connect(films) as db:
        db.config("threads", 1)
        db.config("memory", "512MiB")
        assert to_tuples(db.sql(limits_query)) == [(1, "512.0 MiB")]
    with recsql.connect(films, read_only=True) as db:
        assert to_tuples(db.sql(limits_query)) == [(1, "512.0 MiB")]


def test_out_of_memory_error_names_the_setting_and_rolls_back(db):
    db.load(make_ratings_frame(FILMS))
    db.config("memory", "20MB")
    with pytest.raises(recsql.RecsqlError, match="recsql config memory"):
        db.sql("DELETE FROM ratings; SELECT len(list(range)) FROM range(50_000_000)")
    db.config("memory", "1GB")
    assert read_stored_ratings(db) == FILMS
    assert db.check().empty


def test_dropped_table_frees_its_memory_within_a_transaction():
    db = initialization.open_database(":memory:", read_only=False)
    memory_query = "SELECT sum(memory_usage_bytes) FROM duckdb_memory()"
    with db.begin_write_transaction():
        initial_bytes = db.fetch_scalar(memory_query)
        db.create_temp_table(
            "_large", "SELECT range AS number, range::VARCHAR AS text FROM range(1000000)"
        )
        table_bytes = db.fetch_scalar(memory_query) - initial_bytes
        db.drop_tables("_large")
        assert db.fetch_scalar(memory_query) - initial_bytes < table_bytes / 4
    db.close()


def test_user_with_many_ratings_switches_deviations_to_live(db):
    db.load(write_file("b,1,2\n" + "\n".join(f"heavy,{item},{item % 5}" for item in range(50_000))))
    assert db.status().deviations[0] == "live"
    assert db.predict("b", 49_998).prediction[0] == 4
    assert to_tuples(db.sql("SELECT count(*) FROM deviations WHERE item_id = 7")) == [(49_999,)]


def test_user_knn_searches_only_the_users_own_cluster(db):
    ratings = make_two_cluster_ratings(users=30, items=14)
    db.load(make_ratings_frame(ratings))
    db.config("similarity", "jaccard")

    def get_neighbour_parities(**user_options):
        return {
            int(neighbour_id) % 2
            for neighbour_id in db.explain(item=3, method="user-knn", **user_options).id
        }

    assert get_neighbour_parities(user=0) == {0, 1}
    db.config("clusters", 2)
    assert (
        get_neighbour_parities(user=0),
        get_neighbour_parities(user=1),
        get_neighbour_parities(given={0: 1, 1: 5}),
    ) == ({0}, {1}, {1})
    db.rate(99, 0, 5)
    db.rate(99, 1, 1)
    assert get_neighbour_parities(user=99) == {0}
    single_predictions = [
        db.predict(user, 3, method="user-knn").prediction[0] for user in (0, 1, 99)
    ]
    batch_predictions = db.predict(pairs=write_file("user,item\n0,3\n1,3\n99,3"), method="user-knn")
    assert list(batch_predictions.prediction) == pytest.approx(single_predictions)
    db.forget(99)
    assert db.check().empty

    db.config("clusters", 1)
    db.config("method", "user-knn")
    assert_predictions(
        db.sql("FROM predictions WHERE user_id = 4"),
        Reference(ratings, similarity="jaccard"),
        "user-knn",
    )
