"""Detection and refresh of edits made with plain SQL, and the `check` command."""

import duckdb
import pytest
from helpers import FILMS, make_ratings_frame, run_external_sql, run_json_command

SWAP_RATINGS = "UPDATE ratings SET rating = 7 - rating WHERE user_id = 'U1' AND rating < 5"
# DuckDB accepts an UPDATE in a CTE from version 2.
UPDATES_IN_CTE = [f"/* é */ WITH g AS ({SWAP_RATINGS} RETURNING *) SELECT count(*) FROM g"] * (
    duckdb.__version__ >= "2"
)
INSERT_DUPLICATES = "INSERT INTO ratings FROM ratings WHERE user_id = 'U2'"


def test_pending_edits_are_counted_reported_and_applied_by_refresh(cli, films):
    run_external_sql(films, SWAP_RATINGS)
    assert run_json_command(cli, "status")[0]["pending_edits"] == 2
    assert "stale" in cli("predict", "U3", "Spiderman").stderr
    assert "stale" in cli("sql", "FROM deviations").stderr
    assert "U1, Batman" in cli("check", exit_code=1).stdout
    assert "2 edits" in cli("refresh").stderr
    assert cli("predict", "U3", "Spiderman").stderr == ""
    assert run_json_command(cli, "check") == []


def test_open_connection_detects_another_clients_edit(db, caplog):
    db.load(make_ratings_frame(FILMS))
    db.predict("U3", "Spiderman")
    run_external_sql("open.duckdb", SWAP_RATINGS)
    db.rate("U2", "Batman", 1)
    db.predict("U3", "Spiderman")
    assert "2 pending edits" in caplog.text


@pytest.mark.parametrize(
    "query",
    [SWAP_RATINGS, f"BEGIN; {SWAP_RATINGS}; COMMIT", f"{SWAP_RATINGS}; SELECT 1", *UPDATES_IN_CTE],
)
def test_sql_command_refreshes_after_a_write(cli, films, query):
    cli("sql", query)
    assert run_json_command(cli, "predict", "U3", "Spiderman")[0]["prediction"] == pytest.approx(
        7 / 3
    )


@pytest.mark.parametrize(
    "row", ["'a', 'x', NULL", "'a', 'x', 'nan'", "NULL, 'x', 1", "'a', '', 1", "' a', 'x', 1"]
)
def test_constraints_reject_invalid_rating_rows(films, row):
    with pytest.raises(duckdb.ConstraintException):
        run_external_sql(films, f"INSERT INTO ratings (user_id, item_id, rating) VALUES ({row})")


def test_duplicates_block_refresh_and_can_be_deleted_one_at_a_time(cli, films):
    assert "duplicate" in cli("sql", INSERT_DUPLICATES, exit_code=1).stderr
    assert run_json_command(cli, "status")[0]["pending_edits"] == 0

    run_external_sql(films, INSERT_DUPLICATES)
    for command in (["refresh"], ["refresh", "--full"]):
        assert "user 'U2' rates item 'Batman' 2 times" in cli(*command, exit_code=1).stderr
    assert run_json_command(cli, "status")[0]["ratings"] == 7
    delete_last_row = "DELETE FROM ratings WHERE rowid = (SELECT max(rowid) FROM ratings)"
    assert "still stale" in cli("sql", delete_last_row).stderr
    cli("sql", delete_last_row)
    cli("check")


@pytest.mark.parametrize(
    ("corrupting_query", "expected_relation"),
    [
        ("UPDATE _recsql.pair_sums SET like_diff = like_diff + 1e-6", "deviations"),
        ("UPDATE _recsql.pair_sums SET diff = NULL", "deviations"),
        ("DELETE FROM _recsql.pair_sums WHERE card = 1", "deviations"),
        ("INSERT INTO _recsql.pair_sums FROM _recsql.pair_sums LIMIT 1", "deviations"),
        ("UPDATE _recsql.user_totals SET total = 0", "user_bias"),
        ("UPDATE _recsql.item_totals SET norm = 'nan'", "item_bias"),
        ("UPDATE _recsql.parameters SET mu = 1", "global_mean"),
    ],
)
def test_check_reports_corruption_and_full_refresh_repairs_it(
    cli, films, corrupting_query, expected_relation
):
    run_external_sql(films, corrupting_query)
    assert expected_relation in cli("check", exit_code=1).stdout
    cli("refresh", "--full")
    cli("check")


@pytest.mark.parametrize(
    "query",
    ["DROP TABLE recommendations", "DROP TABLE items", "ALTER TABLE items RENAME title TO name"],
)
def test_dropped_or_altered_public_tables_are_restored(cli, films, query):
    run_external_sql(films, query)
    cli("forget", "U1")
    cli("refresh")
    cli("recommend", "--all", "--save")
    assert run_json_command(cli, "sql", "FROM recommendations")
    assert not run_json_command(
        cli, "sql", "FROM duckdb_tables WHERE schema_name = 'main' AND comment IS NULL"
    )


def test_edit_to_items_is_pending_until_refresh(cli, films):
    cli("sql", "ALTER TABLE items ADD genres VARCHAR[]")
    run_external_sql(
        films, "INSERT INTO items VALUES ('Batman', NULL, ['caped']), ('Zorro', NULL, ['caped'])"
    )
    predict_command = ("predict", "U2", "Zorro", "--method", "content")
    assert "stale" in cli(*predict_command).stderr
    assert run_json_command(cli, "status")[0]["pending_edits"] == 1
    assert "1 edit" in cli("refresh").stderr
    assert run_json_command(cli, *predict_command)[0]["method"] == "content"
