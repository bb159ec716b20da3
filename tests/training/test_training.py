"""Training of the mf and blend predictors."""

import shutil

import duckdb
import pytest
from helpers import (
    make_random_ratings,
    make_ratings_frame,
    make_two_cluster_ratings,
    run_external_sql,
    to_tuples,
    write_file,
)

import recsql
from recsql.training import trainer


@pytest.fixture
def trained_db(templates):
    with recsql.connect(shutil.copy(templates / "trained.duckdb", "trained.duckdb")) as db:
        yield db


@pytest.fixture
def db(db):
    db.config("ranking", "popularity")  # fits no item weights, which training does not read
    return db


@pytest.mark.parametrize(("low", "high"), [(1, 5), (0, 10), (-10, 10)])
def test_default_settings_learn_clusters_on_any_scale(db, low, high):
    db.load(make_ratings_frame(make_two_cluster_ratings(80, 40, low, high)))
    rmse = db.evaluate(["baseline", "mf", "blend"], ranked_users=1).set_index("method").rmse
    assert rmse["blend"] < rmse["mf"] * 1.05 < rmse["baseline"] * 0.6


def test_training_is_deterministic(trained_db):
    original_prediction = trained_db.sql("FROM predict(1, 2, method := 'blend')").prediction[0]
    trained_db.train()
    assert trained_db.predict(1, 2, method="blend").prediction[0] == pytest.approx(
        original_prediction, abs=1e-9
    )


@pytest.mark.parametrize("ratings", ["a,x,3", "a,x,0\na,y,0\nb,x,0"])
def test_training_on_minimal_data_predicts_the_constant_rating(db, ratings):
    db.load(write_file(ratings))
    db.train()
    assert db.predict("a", "x", method="blend").prediction[0] == pytest.approx(
        float(ratings[-1]), abs=1e-3
    )


@pytest.mark.parametrize(
    "ratings",
    [
        make_random_ratings(users=30, items=20, density=1),
        make_random_ratings(users=400, items=300, density=0.005),
        {("heavy", str(item)): item % 5 for item in range(500)} | {("light", "1"): 1e15},
        dict.fromkeys(make_random_ratings(users=30, items=20, density=0.5), 3),
    ],
    ids=["dense", "sparse", "outlier", "constant"],
)
def test_training_on_noise_stops_early_and_does_not_diverge(db, ratings):
    db.load(table := make_ratings_frame(ratings))
    result = db.train()
    assert result.passes < 30 or result.curve[-1][1] < result.curve[-6][1]
    assert result.held_out_rmse <= 1.2 * table.rating.std() + 0.001
    assert db.sql("FROM item_factors WHERE NOT isfinite(bias + list_sum(factors))").empty
    assert db.check().empty


def test_implicit_factors_identify_a_users_cluster(db):
    """Each cluster rates its own items a neutral 3, so only the choice of items identifies it."""
    ratings = {}
    for user in range(120):
        ratings |= {(user, f"shelf {user % 2}, {n}"): 3 for n in range(6)}
        ratings |= {(user, f"divisive {n}"): 1 + 4 * (user % 2 == n % 2) for n in range(4)}
    db.load(make_ratings_frame(ratings))
    db.config("factors", 4)
    assert set(db.train().weights) <= {"mf", "item-knn-baseline"}
    for cluster, liked, disliked in ((0, 0, 1), (1, 1, 0)):
        given = {f"shelf {cluster}, {n}": 3 for n in range(6)}
        high, low = (
            db.predict(item=f"divisive {n}", given=given, method="mf").prediction[0]
            for n in (liked, disliked)
        )
        assert high > 4.3 > 1.7 > low


def test_factors_setting_applies_at_the_next_training(trained_db):
    original_prediction = trained_db.predict(1, 2, method="mf").prediction[0]
    trained_db.config("factors", 3)
    trained_db.refresh(full=True)
    assert trained_db.predict(1, 2, method="mf").prediction[0] == pytest.approx(original_prediction)
    trained_db.train()
    assert {len(factors) for factors in trained_db.sql("FROM user_factors").factors} == {3}
    assert trained_db.check().empty


def test_descent_converges_to_the_fold_in_solution_with_learned_penalties(db, monkeypatch):
    run_final_epochs, converged_vectors = trainer._run_final_epochs, {}

    def run_to_convergence(scratch_db):
        run_final_epochs(scratch_db)
        identifiers = {"side": "user", "other_side": "item"}
        for step in ["cache_other_features", "update_curvatures", *["update_vectors"] * 60]:
            scratch_db.run_script(
                f"training/descent:{step}", identifiers, noise_variance=0.5, relaxation_factor=1
            )
        converged_vectors.update(
            scratch_db.execute_sql("SELECT external_id, vector FROM _user_state").fetchall()
        )

    monkeypatch.setattr(trainer, "_run_final_epochs", run_to_convergence)
    db.load(make_ratings_frame(make_two_cluster_ratings(users=60, items=30)))
    db.train("mf")
    for user, vector in to_tuples(db.sql("SELECT id, vector FROM _recsql.user_vectors")):
        assert list(vector) == pytest.approx(converged_vectors[str(user)], abs=1e-3)
    penalties = sorted(db.sql("FROM _recsql_kept.training").penalties[0][1:])
    assert 2 * penalties[0] < penalties[-1]  # two clusters need only one factor


def test_untrained_method_error_suggests_train(cli, films):
    for command in (["predict", "U1", "Batman", "--method", "mf"], ["config", "method", "blend"]):
        assert "recsql train" in cli(*command, exit_code=1).stderr
    with pytest.raises(duckdb.Error, match="recsql train"):
        run_external_sql(films, "FROM predict('U1', 'Batman', method := 'mf')")


def test_new_user_is_folded_in_like_an_anonymous_user_and_can_be_forgotten(trained_db):
    given = {0: 5, 1: 1, 2: 5, 3: 1, 4: 5, 5: 1}
    anonymous_prediction = trained_db.predict(item=6, given=given, method="mf").prediction[0]
    for item, rating in given.items():
        trained_db.rate(77, item, rating)
    assert trained_db.predict(77, 6, method="mf").prediction[0] == pytest.approx(
        anonymous_prediction
    )
    assert anonymous_prediction > trained_db.predict(77, 7, method="mf").prediction[0] + 0.5
    assert trained_db.check().empty
    trained_db.forget(77)
    assert trained_db.sql("FROM user_factors WHERE user_id = 77").empty


def test_public_factors_reproduce_the_prediction_after_a_rebuild(trained_db):
    trained_db.rate("text id", 1, 1)
    expected = trained_db.sql("""
        SELECT mu + u.bias + i.bias + list_dot_product(u.factors, i.factors)
        FROM global_mean, user_factors u, item_factors i WHERE user_id = '3' AND item_id = 4
    """)
    assert trained_db.predict(3, 4, method="mf").prediction[0] == pytest.approx(expected.iloc[0, 0])


def test_load_with_replace_retrains(trained_db):
    trained_db.config("method", "mf")
    trained_db.load(make_ratings_frame(make_two_cluster_ratings(60, 30, 100, 0)), replace=True)
    assert trained_db.predict(0, 1).prediction[0] > 60 > trained_db.predict(0, 2).prediction[0]
