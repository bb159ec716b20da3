"""The item weights of item-ridge: fitting, incremental updates and the queries that read them."""

import shutil

import duckdb
import numpy as np
import pytest
from helpers import (
    make_random_ratings,
    make_ratings_frame,
    make_two_cluster_ratings,
    run_external_sql,
    run_json_command,
    to_tuples,
    write_file,
)
from reference.predictions import Reference
from reference.rankings import fit_ridge_weights, iterate_ridge_systems

import recsql
from recsql.models import weight_fitting, weight_systems

RATINGS = make_random_ratings(users=40, items=30, density=0.4)


def read_item_weights(db):
    return {(str(i), str(j)): w for i, j, w in to_tuples(db.sql("FROM _recsql.item_weights"))}


@pytest.fixture(scope="module")
def ratings_template(create_template):
    """A file with RATINGS and fitted item weights."""
    return create_template(RATINGS)


@pytest.fixture
def db(ratings_template):
    with recsql.connect(shutil.copy(ratings_template, "open.duckdb")) as db:
        yield db


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"ridge_neighbours": 18, "ridge_penalty": 5},
        {"ridge_neighbours": 4},
        {"second_hop": 2, "popularity_penalty": 0.5},
    ],
)
def test_weights_fitted_in_blocks_equal_the_reference(db, monkeypatch, settings):
    sizes = {
        "_MIN_BAND_ITEMS": 1,
        "_TILE_CELLS": 30,
        "_BLOCK_NEIGHBOURS": 400,
        "_MAX_CACHED_CELLS": 150,
    }
    for name, size in sizes.items():
        monkeypatch.setattr(weight_systems, name, size)
    monkeypatch.setattr(weight_fitting, "_BLOCK_CELLS", 5000)
    db.config("ranking", "popularity")  # so that changing a setting does not refit
    for name, value in settings.items():
        db.config(name, value)
    db.config("ranking", "item-ridge")
    assert read_item_weights(db) == pytest.approx(
        fit_ridge_weights(Reference(RATINGS), **settings), abs=1e-7
    )


def test_iterative_fit_approximates_the_exact_solution(db):
    actual = read_item_weights(db)
    for j, neighbours, matrix, b in iterate_ridge_systems(Reference(RATINGS), 60, 100):
        exact = np.linalg.solve(matrix, b)
        assert [actual.get((i, j), 0) for i in neighbours] == pytest.approx(exact, abs=0.01)


def test_long_user_history_is_subsampled(db):
    db.load(make_ratings_frame({("heavy", f"i{n}"): 5 for n in range(3000)}), replace=True)
    assert 200 < len({j for _, j in read_item_weights(db)}) < 400


def test_new_rating_changes_scores_without_a_refit(db):
    fitted_weights, old_scores = (
        read_item_weights(db),
        db.recommend(1, n=99).set_index("item_id").score,
    )
    db.rate(1, rated_item := old_scores.index[0], 5)
    new_list = db.recommend(1, n=3)
    for item, score in to_tuples(new_list[["item_id", "score"]]):
        assert score == pytest.approx(old_scores[item] + fitted_weights[rated_item, item])
    assert read_item_weights(db) == fitted_weights
    assert db.status().changes_since_fit[0] == 1


def test_small_batch_fits_only_the_new_item_and_equals_a_full_fit(db):
    db.config("ridge_neighbours", 12)
    old_weights = read_item_weights(db)
    db.load(make_ratings_frame({(str(user), "77"): 5 for user in range(4)}))
    new_weights = read_item_weights(db)
    assert {pair: w for pair, w in new_weights.items() if pair[1] != "77"} == old_weights
    assert "item-ridge" in set(db.recommend(9, n=99).query("item_id == '77'").source)
    assert db.status().changes_since_fit[0] == 4
    db.refresh(full=True)
    full_fit_weights = {pair: w for pair, w in read_item_weights(db).items() if pair[1] == "77"}
    assert {pair: w for pair, w in new_weights.items() if pair[1] == "77"} == pytest.approx(
        full_fit_weights
    )


def test_refresh_after_many_changes_refits_all_weights(db):
    run_external_sql("open.duckdb", "UPDATE ratings SET rating = 6 - rating WHERE user_id::INT < 8")
    assert db.status().changes_since_fit[0] > len(RATINGS) / 10
    db.refresh()
    changed_ratings = {(u, i): 6 - r if int(u) < 8 else r for (u, i), r in RATINGS.items()}
    assert read_item_weights(db) == pytest.approx(
        fit_ridge_weights(Reference(changed_ratings)), abs=1e-7
    )
    assert db.status().changes_since_fit[0] == 0


def test_weights_of_a_removed_item_are_deleted(db):
    db.load(make_ratings_frame({("1", "77"): 5}))
    db.refresh(full=True)
    assert any("77" in pair for pair in read_item_weights(db))
    db.unrate(1, 77)
    assert not any("77" in pair for pair in read_item_weights(db))
    run_external_sql("open.duckdb", "INSERT INTO _recsql.item_weights VALUES (77, 1, 0.5)")
    assert list(db.check().relation) == ["related_items"]


def test_other_rankings_do_not_fit_weights(db, monkeypatch):
    db.config("ranking", "peers")
    monkeypatch.delattr(weight_fitting, "fit_weights")
    db.load(make_ratings_frame(make_two_cluster_ratings(20, 10)), replace=True)
    db.train()
    assert read_item_weights(db) == {}
    for request in (
        lambda: db.recommend(1, method="item-ridge"),
        lambda: db.explain(1, 2, method="item-ridge"),
        lambda: db.similar(1, similarity="related"),
        lambda: db.sql("FROM recommend(1, method := 'item-ridge')"),
    ):
        with pytest.raises(recsql.RecsqlError, match="config ranking item-ridge"):
            request()


def test_related_items_are_the_positive_weights_in_descending_order(db):
    db.load(items=write_file("id,shelf\n" + "\n".join(f"{n},{n % 3}" for n in range(30))))
    positive_weights = {j: w for (i, j), w in read_item_weights(db).items() if i == "4" and w > 0}
    expected = sorted(positive_weights, key=positive_weights.get, reverse=True)
    view = db.sql("FROM related_items WHERE item_id = 4 ORDER BY rank")
    assert list(view.other_item_id.astype(str)) == expected
    assert list(view.score) == [positive_weights[j] for j in expected]

    filtered_items = [j for j in expected if int(j) % 3 == 0][:3]
    single_item_result = db.similar(4, n=3, similarity="related", where="shelf = 0")
    assert list(single_item_result.item_id) == filtered_items
    raters = Reference(RATINGS).by_item
    assert list(single_item_result.common) == [
        len(raters["4"].keys() & raters[j].keys()) for j in filtered_items
    ]
    all_items_result = db.similar(all=True, n=3, where="shelf = 0")
    assert list(all_items_result[all_items_result.item_id == "4"].other_item_id) == filtered_items
    assert {int(j) % 3 for j in db.similar(4, where="shelf = 1").item_id} == {1}


def test_similar_defaults_to_related_on_implicit_feedback(db):
    db.load(make_ratings_frame(RATINGS), implicit=True, replace=True)
    assert db.similar(4).equals(db.similar(4, similarity="related"))
    db.config("ranking", "peers")
    assert db.similar(4).equals(db.similar(4, similarity="cosine"))


@pytest.mark.parametrize("ranking", ["item-ridge", "peers", "slope-one"])
def test_audience_is_the_users_with_the_highest_scores(db, cli, ranking):
    db.config("ranking", ranking)
    db.config("min_ratings", 1)
    lists = db.recommend(all=True, n=99).query("item_id == '4' and source != 'top'")
    db.close()
    actual = run_json_command(cli, "audience", 4, "-n", 5, "--db", "open.duckdb")
    assert [row["rank"] for row in actual] == [1, 2, 3, 4, 5]
    assert [row["score"] for row in actual] == pytest.approx(list(lists.score.nlargest(5)))
    assert {row["user_id"] for row in actual} <= set(lists.user_id)


def test_weights_round_trip_through_the_parquet_layout(db, monkeypatch):
    db.export_parquet("out")
    assert duckdb.sql("SELECT count(*) FROM 'out/item_weights/*.parquet'").fetchall()[0][0]
    monkeypatch.delattr(weight_fitting, "fit_weights")
    with recsql.connect("served.duckdb") as imported:
        imported.import_models("out")
        assert read_item_weights(imported) == read_item_weights(db)
