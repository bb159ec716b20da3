"""The item features that the content predictor reads: catalogue columns and tags."""

import pytest
from helpers import run_json_command, to_tuples, write_file

import recsql


def test_content_method_predicts_unrated_items(cli):
    items = "id,title,genres,studio,silent,price\n" + "\n".join(
        f"{n},Film {n},{'Noir' if n % 2 else 'Farce'}|Film,S{n % 3},{int(n > 6)},{n}.5"
        for n in range(1, 10)
    )
    cli(
        "load",
        write_file("a,1,5\na,3,5\na,2,1\na,4,1\nb,1,3"),
        "--items",
        write_file(items, "items.csv"),
    )
    noir, farce = (
        run_json_command(cli, "predict", "a", n, "--method", "content")[0] for n in (7, 8)
    )
    assert noir["method"] == "content"
    assert noir["prediction"] > farce["prediction"]
    assert {
        row["item_id"]
        for row in run_json_command(cli, "recommend", "a", "--method", "content", "-n", 3)
    } == {"5", "7", "9"}
    features = {
        row["id"] for row in run_json_command(cli, "explain", "a", 7, "--method", "content")
    }
    assert features == {None, "genres: Noir", "genres: Film", "studio: S1"}
    assert run_json_command(cli, "similar", 7)[0]["item_id"] == "1"
    assert run_json_command(cli, "similar", 1, "--similarity", "content")[0]["item_id"] == "7"


@pytest.mark.parametrize("option", ["--tags", "--items"])
def test_tags_accumulate_without_user_ids(cli, option):
    cli("load", "--items", write_file("movieId,title\n1,One\n2,Two"))
    cli(
        "load",
        option,
        write_file("userId,movieId,tag,timestamp\n9,1,Dark,5\n8,1,dark,6\n9,2,slow,7"),
    )
    cli("load", option, write_file("item,tag\n1,it's long"))
    with recsql.connect() as db:
        assert [(*row[:2], list(row[2])) for row in to_tuples(db.sql("FROM items"))] == [
            ("1", "One", ["dark", "it's long"]),
            ("2", "Two", ["slow"]),
        ]
