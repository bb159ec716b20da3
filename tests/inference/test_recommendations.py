"""Recommendation lists: rankings, filters, anonymous users, backfill and implicit feedback."""

import math
import random
import shutil
from functools import cache
from pathlib import Path

import pandas as pd
import pytest
from helpers import make_random_ratings, make_ratings_frame, run_json_command, to_tuples, write_file

import recsql
from recsql.inference import bulk_lists

GENRES = {f"{genre}{n}": genre for genre in ("horror", "comedy") for n in range(12)}
RANDOM_RATINGS = make_random_ratings(users=12, items=15, density=0.4)
ITEM_GROUPS = {str(n): None if n < 2 else "abcd"[n % 7 % 4] for n in range(30)}


def make_genre_ratings(other_genre_density):
    """Return ratings by 60 users who prefer horror and 20 who prefer comedy."""
    rng = random.Random(0)
    ratings = {}
    for user in range(80):
        preferred_genre = "horror" if user % 4 else "comedy"
        for item, genre in GENRES.items():
            if rng.random() < (0.7 if genre == preferred_genre else other_genre_density):
                ratings[str(user), item] = rng.choice(
                    [4, 5] if genre == preferred_genre else [1, 2]
                )
    return ratings | {("0", "comedy0"): 1, ("0", "comedy1"): 5}


@pytest.fixture(scope="module")
def genre_template(tmp_path_factory):
    path = tmp_path_factory.mktemp("genres") / "template.duckdb"
    items = pd.DataFrame(
        [
            (item, f"{item.title()} ({1980 + 2 * int(item[6:])})", genre)
            for item, genre in GENRES.items()
        ],
        columns=["id", "title", "genres"],
    )
    with recsql.connect(path) as db:
        db.load(make_ratings_frame(make_genre_ratings(0.3)), items=items)
    return path


@pytest.fixture
def genre_file(genre_template):
    """The path of the default file, closed, with genre ratings and a catalogue."""
    return shutil.copy(genre_template, "recsql.duckdb")


@pytest.fixture(scope="module")
def build_template(templates, tmp_path_factory):
    """A function that builds a file with `make_genre_ratings(overlap)`, once for each value."""

    @cache
    def build_file(overlap):
        path = tmp_path_factory.mktemp("genres") / "template.duckdb"
        with recsql.connect(shutil.copy(templates / "empty.duckdb", path)) as db:
            db.load(make_ratings_frame(make_genre_ratings(overlap)))
        return path

    return build_file


@pytest.fixture
def overlap_db(build_template, overlap):
    with recsql.connect(shutil.copy(build_template(overlap), "open.duckdb")) as db:
        yield db


@pytest.fixture(scope="module")
def random_template(create_template):
    """A file with RANDOM_RATINGS."""
    return create_template(RANDOM_RATINGS)


@pytest.fixture
def random_db(random_template):
    with recsql.connect(shutil.copy(random_template, "open.duckdb")) as db:
        yield db


@pytest.fixture(scope="module")
def grouped_template(templates, tmp_path_factory):
    """A file with sparse ratings, and ITEM_GROUPS in a text column and in a list column."""
    path = tmp_path_factory.mktemp("grouped") / "template.duckdb"
    with recsql.connect(shutil.copy(templates / "empty.duckdb", path)) as db:
        items = [(item, group, group and f"{group}|all") for item, group in ITEM_GROUPS.items()]
        db.load(
            make_ratings_frame(make_random_ratings(users=25, items=30, density=0.08)),
            items=pd.DataFrame(items, columns=["id", "shelf", "genres"]),
        )
    return path


@pytest.fixture
def grouped_db(grouped_template):
    with recsql.connect(shutil.copy(grouped_template, "open.duckdb")) as db:
        yield db


@pytest.mark.parametrize("overlap", [0, 0.3, 0.7])
@pytest.mark.parametrize("ranking", ["item-ridge", "peers"])
def test_anonymous_user_gets_the_genre_that_they_rate_high(overlap_db, ranking):
    overlap_db.config("ranking", ranking)
    given = {"horror0": 1, "horror1": 2, "horror2": 1, "comedy2": 5}
    assert {GENRES[item] for item in overlap_db.recommend(given=given, n=8).item_id} == {"comedy"}


@pytest.mark.parametrize("method", [None, "peers", "slope-one", "item-knn", "baseline"])
def test_every_list_interface_returns_the_same_list(random_db, method, monkeypatch):
    monkeypatch.setattr(bulk_lists, "_BATCH_SCORES", 70)
    all_lists = random_db.recommend(all=True, n=20, method=method)
    pd.testing.assert_frame_equal(
        random_db.recommend(all=True, save=True, n=20, method=method).drop(columns="title"),
        all_lists.drop(columns="title"),
        check_dtype=False,
    )
    for user in ("0", "7"):
        user_list = random_db.recommend(user, n=20, method=method)
        assert set(user_list.item_id) == {
            i for _, i in RANDOM_RATINGS if (user, i) not in RANDOM_RATINGS
        }
        assert list(user_list["rank"]) == list(range(1, len(user_list) + 1))
        assert user_list.score.round(9).is_monotonic_decreasing
        assert list(user_list.item_id) == list(all_lists[all_lists.user_id == user].item_id)
        macro_list = random_db.sql(
            f"FROM recommend({user}, n := 20, method := '{method or 'item-ridge'}')"
        )
        assert list(macro_list.item_id) == list(user_list.item_id)
        assert list(random_db.recommend(user, n=2, method=method).item_id) == list(
            user_list.item_id[:2]
        )
        assert user_list.prediction[0] == pytest.approx(
            random_db.predict(
                user, user_list.item_id[0], method=None if method == "peers" else method
            ).prediction[0]
        )


@pytest.mark.parametrize(
    "content",
    ["7\nunknown\n0\n7", "user_id\n7\nunknown\n0", "name;customer\nA;7\nB;unknown\nC;0"],
)
def test_users_option_returns_lists_in_input_order(cli, genre_file, content):
    expected = [
        row
        for user in (7, "unknown", 0)
        for row in run_json_command(cli, "recommend", user, "-n", 3)
    ]
    result = run_json_command(cli, "recommend", "--users", write_file(content), "-n", 3)
    assert result == [pytest.approx(row) for row in expected]
    with recsql.connect() as db:
        for users in ([7, "unknown", 0], pd.Series(["7", "unknown", "0"]), "ratings.csv"):
            assert list(db.recommend(users=users, n=3).item_id) == [r["item_id"] for r in expected]


@pytest.mark.parametrize("max_per_group", [1, 2, 5])
@pytest.mark.parametrize("column", ["shelf", "Genres"])
def test_max_per_caps_each_group_including_backfilled_items(grouped_db, column, max_per_group):
    uncapped = grouped_db.recommend(all=True, n=99, exclude=3)
    assert set(uncapped.source) == {"item-ridge", "top"}
    groups = uncapped.item_id.map(ITEM_GROUPS)
    is_allowed = groups.isna() | (
        uncapped.groupby([uncapped.user_id, groups]).cumcount() < max_per_group
    )
    expected = uncapped[is_allowed].groupby("user_id").head(7)
    result = grouped_db.recommend(all=True, n=7, exclude=3, max_per={column: max_per_group})
    assert to_tuples(result[["user_id", "item_id"]]) == to_tuples(expected[["user_id", "item_id"]])
    assert list(result["rank"]) == list(result.groupby("user_id").cumcount() + 1)
    user = result.user_id[0]
    user_list = grouped_db.recommend(user, n=7, exclude=3, max_per=f"{column}={max_per_group}")
    assert list(user_list.item_id) == list(result.item_id[result.user_id == user])


@pytest.mark.parametrize(("max_per", "exit_code"), [("genres", 2), ("genres=0", 2), ("genre=1", 1)])
def test_invalid_max_per_error_names_the_option(cli, genre_file, max_per, exit_code):
    assert "--max-per" in cli("recommend", 1, "--max-per", max_per, exit_code=exit_code).stderr


def test_unknown_given_item_is_skipped_with_a_warning(cli, genre_file):
    known_only = cli("recommend", "--given", "comedy1=5")
    with_unknown = cli("recommend", "--given", "Up=5", "--given", "comedy1=5")
    assert "Unknown item 'Up'" in with_unknown.stderr
    assert with_unknown.stdout == known_only.stdout


def test_sql_macros_apply_exclude_and_among(genre_file):
    with recsql.connect(genre_file) as db:
        db.sql("CREATE TEMP TABLE stock AS FROM items WHERE year > 1990")
        for call, user_options in (
            ("recommend(4", {"user": 4}),
            ("recommend_given(['comedy1']", {"given": {"comedy1": 5}}),
        ):
            result = db.sql(f"FROM {call}, n := 20, exclude := ['horror7'], among := 'stock')")
            expected = db.recommend(**user_options, n=20, exclude="horror7", where="year > 1990")
            assert list(result.item_id) == list(expected.item_id)
            assert list(result.prediction) == pytest.approx(list(expected.prediction))
        with pytest.raises(recsql.RecsqlError, match="one rating for each"):
            db.sql("FROM recommend_given(['comedy1', 'comedy2'], ratings := [5])")


def test_ranking_by_prediction_requires_min_ratings(db):
    db.load(
        make_ratings_frame(
            make_random_ratings(users=60, items=8, density=0.8)
            | {("1", "obscure"): 5, ("1", "0"): 1, ("new", "0"): 3}
        )
    )
    assert db.predict("new", "obscure").prediction[0] == 5
    user_list = db.recommend("new", method="slope-one-weighted")
    assert to_tuples(user_list[["item_id", "source"]])[-1] == ("obscure", "top")


def test_ties_are_broken_by_numeric_id_order(db):
    db.load(write_file("a,1,5\nb,1,5\nb,10,5\nb,9,5\nb,020,5\nb,2,1"))
    assert list(db.recommend("a").item_id) == ["9", "10", "020", "2"]


def test_explain_ranking_attributes_the_score_to_rated_items(cli, genre_file):
    top_row = run_json_command(cli, "recommend", 4)[0]
    terms = run_json_command(cli, "explain", 4, top_row["title"], "--ranking")
    assert sum(term["contribution"] for term in terms) == pytest.approx(top_row["score"])
    assert terms[0]["title"].startswith("Comedy")


def test_top_score_is_the_wilson_lower_bound(db):
    ratings_by_item = {"lone": [5], "solid": [4] * 9 + [1], "middling": [3] * 20}
    db.load(
        make_ratings_frame(
            {
                (str(u), item): r
                for item, ratings in ratings_by_item.items()
                for u, r in enumerate(ratings)
            }
        )
    )

    def compute_wilson_bound(p, n, z=1.96):
        return (p + z * z / (2 * n) - z * math.sqrt((p * (1 - p) + z * z / (4 * n)) / n)) / (
            1 + z * z / n
        )

    top = db.top()
    assert list(top.item_id) == ["solid", "lone", "middling"]
    assert list(top.score) == pytest.approx(
        [compute_wilson_bound(0.9, 10), compute_wilson_bound(1, 1), 0]
    )


@pytest.mark.parametrize("user_arguments", [[], ["unknown"]])
def test_user_without_ratings_gets_top_items_and_a_notice(cli, genre_file, user_arguments):
    assert "`top`" in cli("recommend", *user_arguments).stderr
    actual = [
        (row["item_id"], row["score"])
        for row in run_json_command(cli, "recommend", *user_arguments)
    ]
    assert actual == [(row["item_id"], row["score"]) for row in run_json_command(cli, "top")]


def test_filters_apply_before_the_list_is_truncated(cli, genre_file):
    where = "year > 1990 AND list_contains(genres, 'comedy') -- and title like '%?'"
    result = run_json_command(
        cli, "recommend", "--given", "horror0=5", "--where", where, "--exclude", "Comedy7", "-n", 5
    )
    assert {row["item_id"] for row in result} == {f"comedy{n}" for n in (6, 8, 9, 10, 11)}
    assert [row["rank"] for row in run_json_command(cli, "top", "--where", "year = 1980")] == [1, 2]


@pytest.mark.parametrize(
    "where",
    [
        "1; DROP TABLE ratings",
        "true) OR (true",
        "title IN (SELECT * FROM read_csv('secret.csv'))",
        "EXISTS (FROM 'secret.csv')",
        "DELETE FROM ratings",
        "peek() = 'x'",
        "current_setting('home_directory') = ''",
        "nextval('s') > 0",
        "title = $n",
        "",
    ],
)
def test_where_rejects_anything_but_one_safe_expression(cli, genre_file, where):
    write_file("x\nx", "secret.csv")
    cli("sql", "CREATE MACRO peek() AS (FROM 'secret.csv' LIMIT 1)")
    assert "--where" in cli("recommend", 1, "--where", where, exit_code=2).stderr


def test_unknown_where_column_error_lists_the_columns(cli, genre_file):
    assert "genres, year" in cli("recommend", 1, "--where", "yaer > 1", exit_code=1).stderr


def test_anonymous_requests_do_not_modify_the_file(cli, genre_file):
    original_bytes = Path(genre_file).read_bytes()
    given = ("--given", "Comedy1 (1982)=5", "--given", "horror1=1")
    assert run_json_command(cli, "recommend", *given)[0]["item_id"].startswith("comedy")
    assert run_json_command(cli, "predict", "comedy2", *given)[0]["method"] == "slope-one-weighted"
    assert "Did you mean" in cli("recommend", "--given", "Comdy1=5", exit_code=1).stderr
    assert "ITEM=RATING" in cli("recommend", "--given", "comedy1", exit_code=2).stderr
    assert Path(genre_file).read_bytes() == original_bytes


def test_similar_demotes_items_with_few_common_raters(cli, genre_file):
    cli("load", write_file("x,comedy1,5\nx,fluke,5\ny,comedy1,1\ny,fluke,1"))
    neighbours = run_json_command(cli, "similar", "comedy1", "-n", 30)
    assert max(neighbours, key=lambda row: row["similarity"])["item_id"] == "fluke"
    assert neighbours[0]["title"].startswith("Comedy")
    assert int(run_json_command(cli, "similar", "--user", 4)[0]["user_id"]) % 4 == 0


def test_commands_on_implicit_feedback(cli):
    events = [
        f"{user},{item}" for (user, item), rating in make_genre_ratings(0).items() if rating > 2
    ]
    file = write_file("\n".join(["visitor,product", *events, *events[:9]]))
    assert "--implicit" in cli("load", file, exit_code=1).stderr
    cli("load", file, "--implicit")
    assert run_json_command(cli, "status")[0]["ratings"] == len(events)
    top_row = run_json_command(cli, "recommend", "--given", "comedy1")[0]
    assert (GENRES[top_row["item_id"]], top_row["prediction"]) == ("comedy", None)
    assert GENRES[run_json_command(cli, "similar", "comedy1")[0]["item_id"]] == "comedy"
    assert GENRES[run_json_command(cli, "top")[0]["item_id"]] == "horror"
    assert "implicit" in cli("predict", 1, "comedy1", exit_code=1).stderr
    assert "implicit" in cli("rate", 1, "comedy1", 5, exit_code=1).stderr
    assert "--replace" in cli("load", write_file("a,x,5"), exit_code=1).stderr
    cli("load", write_file("a,x,5"), "--replace")
    assert run_json_command(cli, "predict", "a", "x")[0]["prediction"] == 5
