"""The metrics, splits and sweeps of `evaluate`, and the settings that `tune` stores."""

import math
import shutil
from pathlib import Path

import pytest
from helpers import (
    make_random_ratings,
    make_ratings_frame,
    make_two_cluster_ratings,
    run_json_command,
    write_file,
)
from reference.predictions import Reference, compute_mean

import recsql
from recsql.evaluation import metrics
from recsql.registry import method_registry

SMALL_RATINGS = make_random_ratings(users=12, items=10, density=0.7)


@pytest.fixture(scope="module")
def small_template(create_template):
    """A file with SMALL_RATINGS."""
    return create_template(SMALL_RATINGS)


@pytest.fixture
def small_db(small_template):
    with recsql.connect(shutil.copy(small_template, "open.duckdb")) as db:
        yield db


@pytest.fixture
def popularity_db(db):
    """An empty file whose ranking fits no item weights, for tests that do not read them."""
    db.config("ranking", "popularity")
    return db


def test_metrics_equal_the_reference_and_exclude_test_pairs_from_training(small_db):
    test_ratings = dict(list(SMALL_RATINGS.items())[::4]) | {("unknown user", "1"): 2}
    training_ratings = {
        pair: rating for pair, rating in SMALL_RATINGS.items() if pair not in test_ratings
    }
    make_ratings_frame(test_ratings).to_csv("test.csv", index=False)
    results = small_db.evaluate("slope-one", test="test.csv", n=3).set_index("method")

    predictions = {
        pair: Reference(training_ratings).predict("slope-one", *pair) for pair in test_ratings
    }
    errors = [predictions[pair][0] - rating for pair, rating in test_ratings.items()]
    assert list(results.loc["slope-one", ["rmse", "mae", "coverage"]]) == pytest.approx(
        [
            math.sqrt(compute_mean(error * error for error in errors)),
            compute_mean(map(abs, errors)),
            1 - 1 / len(test_ratings),
        ]
    )

    small_db.load(make_ratings_frame(training_ratings), replace=True)
    user_metrics = []
    for user in {user for (user, _), rating in test_ratings.items() if rating >= 4}:
        relevant_items = {
            item
            for (test_user, item), rating in test_ratings.items()
            if test_user == user and rating >= 4
        }
        hit_ranks = [
            rank
            for rank, item in enumerate(small_db.recommend(user, n=3).item_id)
            if item in relevant_items
        ]
        ideal_dcg = sum(1 / math.log2(rank + 2) for rank in range(min(3, len(relevant_items))))
        user_metrics.append(
            (
                len(hit_ranks) / 3,
                len(hit_ranks) / len(relevant_items),
                sum(1 / math.log2(r + 2) for r in hit_ranks) / ideal_dcg,
            )
        )
    expected = [compute_mean(column) for column in zip(*user_metrics, strict=True)]
    assert list(results.loc["item-ridge", ["precision", "recall", "ndcg"]]) == pytest.approx(
        expected
    )


def test_no_method_beats_the_mean_on_random_ratings(cli):
    ratings = make_random_ratings(users=120, items=50, density=0.5)
    make_ratings_frame(ratings).to_csv("random.csv", index=False)
    genres = write_file("id,genres\n" + "\n".join(f"{n},g{n % 5}" for n in range(50)), "items.csv")
    cli("load", "random.csv", "--items", genres)
    original_bytes = Path("recsql.duckdb").read_bytes()
    results = {
        row["method"]: row
        for row in run_json_command(cli, "evaluate", "--test-size", 0.4, "--ranked-users", 5)
    }
    assert set(results) == {*method_registry.PREDICTORS, *method_registry.RANKERS}
    rating_stddev = make_ratings_frame(ratings).rating.std()
    assert (
        min(results[method]["rmse"] for method in method_registry.PREDICTORS) > 0.97 * rating_stddev
    )
    assert Path("recsql.duckdb").read_bytes() == original_bytes


def test_all_methods_are_evaluated_on_the_same_users(small_db, monkeypatch):
    monkeypatch.setattr(metrics, "_MIN_EVALUATION_USERS", 3)
    monkeypatch.setattr(metrics, "_MAX_PREDICTIONS", 1)
    assert list(small_db.evaluate(["baseline", "peers"], test_size=0.4).ranked_users) == [3, 3]
    assert min(small_db.evaluate(["popularity", "peers"], test_size=0.4).ranked_users) > 3


def test_joint_evaluation_equals_separate_evaluations(small_db):
    methods = ["slope-one", "item-knn", "slope-one-mean", "item-knn-baseline", "item-ridge"]
    methods += ["user-knn", "user-knn-mean", "ridge-peers"]
    joint = small_db.evaluate(methods, n=2, test_size=0.4).set_index("method")
    for method in methods:
        separate = small_db.evaluate([method, "popularity"], n=2, test_size=0.4).set_index("method")
        assert list(joint.loc[method, ["mae", "ndcg"]].astype(float)) == pytest.approx(
            list(separate.loc[method, ["mae", "ndcg"]].astype(float)), nan_ok=True
        )


def test_rankers_are_reported_under_their_names(small_db):
    assert list(small_db.evaluate(["peers", "item-ridge"]).method) == ["peers", "item-ridge"]


def test_seed_determines_the_split_and_folds_cover_every_rating(small_db):
    small_db.config("ranking", "popularity")  # fits no item weights in any fold
    rmse, same_seed_rmse, other_seed_rmse = (
        small_db.evaluate("baseline", seed=seed).rmse[0] for seed in (1, 1, 2)
    )
    assert rmse == pytest.approx(same_seed_rmse) != other_seed_rmse

    small_db.load(write_file("a,x,1\na,y,2\na,z,6"), replace=True)
    small_db.config("damping", 0)
    # Each fold predicts one rating as the mean of the other two.
    assert small_db.evaluate("baseline", folds=3).mae[0] == pytest.approx((3 + 1.5 + 4.5) / 3)


def test_by_time_holds_out_the_latest_ratings(popularity_db):
    popularity_db.load(
        write_file("\n".join(f"u{n},x,{1 if n < 8 else 4},{1000 + n}" for n in reversed(range(10))))
    )
    assert popularity_db.evaluate("baseline", by_time=True).mae[0] == 3
    popularity_db.load(write_file("v,x,1"))
    with pytest.raises(recsql.RecsqlError, match="needs a time"):
        popularity_db.evaluate("baseline", by_time=True)


def test_all_but_one_excludes_the_test_rating_from_the_user_mean(popularity_db):
    popularity_db.load(
        write_file(
            "\n".join(
                f"{user},{item},{rating}" for user in "abc" for item, rating in ("x1", "y2", "z6")
            )
        )
    )
    results = popularity_db.evaluate(all_but_one=True).set_index("method")
    assert results.mae["slope-one-mean"] == pytest.approx(0)
    # b(x,j) = 3 + (sum of the other two ratings - 6) / (2 + 5) + (r - 3) / (1 + 5)
    expected = compute_mean(abs(3 + (3 - r) / 7 + (r - 3) / 6 - r) for r in (1, 2, 6))
    assert list(results.loc["baseline", ["mae", "nmae"]]) == pytest.approx([expected, expected / 5])


@pytest.mark.parametrize("sweep", [None, "k=1,40", "similarity", "training-share=0.5,1"])
def test_sweep_returns_a_result_per_value_and_writes_a_plot(small_db, sweep):
    small_db.config("ranking", "popularity")  # fits no item weights at any point of the sweep
    results = small_db.evaluate("item-knn", sweep=sweep, plot="plot.svg")
    assert results.rmse.nunique() == (3 if sweep == "similarity" else 2 if sweep else 1)
    assert "item-knn" in Path("plot.svg").read_text()


@pytest.mark.parametrize(
    "options",
    [
        ["--folds", 1],
        ["--test-size", 2],
        ["--folds", 2, "--by-time"],
        ["--sweep", "q"],
        ["--plot", "a.doc"],
    ],
)
def test_invalid_evaluate_options_are_usage_errors(cli, films, options):
    cli("evaluate", *options, exit_code=2)


def test_tune_stores_the_best_settings_for_commands_and_views(db):
    db.load(make_ratings_frame(make_two_cluster_ratings(40, 16)))
    trials = db.tune(seconds=600)
    predictions, rankings = (trials[trials.goal == goal] for goal in ("prediction", "ranking"))
    [best_trial] = predictions[predictions.chosen].itertuples()
    tuned_settings = " ".join(rankings[rankings.method == "item-ridge"].settings)
    assert all(name in tuned_settings for name in method_registry.RANKERS["item-ridge"].settings)
    assert best_trial.rmse == predictions.rmse.min()
    assert list(rankings[rankings.chosen].ndcg) == [rankings.ndcg.max()]
    assert (
        db.predict(1, 2).method[0]
        == db.sql("FROM predictions WHERE user_id = 1").method[0]
        == best_trial.method
    )
    stored_settings = dict(db.config()[["name", "value"]].to_numpy())
    assert all(
        stored_settings[name] == value
        for name, value in (assignment.split("=") for assignment in best_trial.settings.split())
    )


def test_tune_with_an_exhausted_time_budget_changes_nothing(small_db):
    with pytest.raises(recsql.RecsqlError, match="`seconds`"):
        small_db.tune(seconds=1e-6)
    assert small_db.config("method").value[0] == "slope-one-weighted"
