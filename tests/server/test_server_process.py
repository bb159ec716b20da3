"""`recsql serve`, run as a subprocess on the loopback interface."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import chain
from pathlib import Path

import httpx
import pandas as pd
import pytest
from helpers import make_random_log, run_external_sql, run_json_command
from server_support import run_server

import recsql
from recsql.server import limits
from recsql.storage import file_lock

EXAMPLES_DIRECTORY = Path(__file__).parents[2] / "examples"
CSV_TYPE = {"Content-Type": "text/csv"}
JSON_TYPE = {"Content-Type": "application/json"}


@pytest.fixture(scope="module")
def films_client(tmp_path_factory):
    """A client of a server of the example data. Its `directory` has an export, copy.duckdb."""
    directory = tmp_path_factory.mktemp("served")
    with recsql.connect(directory / "films.duckdb") as db:
        db.load(EXAMPLES_DIRECTORY / "ratings.csv", items=EXAMPLES_DIRECTORY / "films.csv")
        db.export(directory / "copy.duckdb")
    with run_server("--db", directory / "films.duckdb") as client:
        client.directory = directory
        yield client


@pytest.fixture(scope="module")
def event_log_template(templates, tmp_path_factory):
    path = shutil.copy(templates / "empty.duckdb", tmp_path_factory.mktemp("event_log"))
    with recsql.connect(path) as db:
        db.load(pd.DataFrame(make_random_log(0, users=30, items=40, events=400)), implicit=True)
    return path


@pytest.fixture
def event_log_file(event_log_template):
    """Create the default database file, with 400 random events."""
    shutil.copy(event_log_template, "recsql.duckdb")


def run_concurrently(function, arguments):
    with ThreadPoolExecutor(len(arguments)) as executor:
        return list(executor.map(function, arguments))


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


@pytest.mark.parametrize(
    ("route", "command"),
    [
        ("recommend?user=1&n=3&exclude=5&exclude=6", "recommend 1 -n 3 --exclude 5 --exclude 6"),
        ("recommend?user=2&where=year>1990", "recommend 2 --where year>1990"),
        ("recommend?user=2&max_per=genres=1", "recommend 2 --max-per genres=1"),
        ("recommend?given=7=5&given=13=1", "recommend --given 7=5 --given 13=1"),
        ("recommend?user=nobody", "recommend nobody"),
        ("predict?user=1&item=9&method=user-knn", "predict 1 9 --method user-knn"),
        ("similar?item=9&n=2", "similar 9 -n 2"),
        ("explain?user=1&item=9&ranking=true", "explain 1 9 --ranking"),
        ("top?n=4", "top -n 4"),
        ("audience?item=9", "audience 9"),
        ("status", "status"),
    ],
)  # fmt: skip
def test_route_returns_the_same_rows_as_its_command(films_client, cli, route, command):
    expected = run_json_command(
        cli, *command.split(), "--db", films_client.directory / "copy.duckdb"
    )
    assert expected
    assert films_client.get(route).json() == [pytest.approx(row) for row in expected]


def test_concurrent_recommend_requests_return_each_users_list(films_client, cli):
    users = [*range(1, 12), 1, 404, "nobody"]
    lists = run_concurrently(lambda user: films_client.get(f"/recommend?user={user}").json(), users)
    for user, actual in zip(users, lists, strict=True):
        expected = run_json_command(
            cli, "recommend", user, "--db", films_client.directory / "copy.duckdb"
        )
        assert actual == [pytest.approx(row) for row in expected]


@pytest.mark.parametrize(
    ("route", "expected_status", "expected_message"),
    [
        ("similar?item=Nothing+Like+It", 422, "Unknown item 'Nothing Like It'"),
        ("recommend?user=1&method=magic", 400, "Unknown method 'magic'"),
        ("recommend?user=1&n=1001", 400, "n: "),
        ("recommend?users=ratings.csv", 400, "users: "),
        ("recommend?user=1&all=true&save=true", 400, "not permitted"),
        ("predict?user=1", 400, "item: "),
        ("top?where=colour=1", 422, "The items' columns are"),
        ("top?where=year+IN+(FROM+ratings)", 400, "no subquery"),
        ("top?where=length(repeat(title,999999999))>1", 400, "calls only"),
        ("sql?query=SELECT+1", 404, "Not Found"),
    ],
)
def test_invalid_query_returns_its_status_and_message(
    films_client, route, expected_status, expected_message
):
    response = films_client.get(route)
    assert response.status_code == expected_status
    assert expected_message in response.json()["detail"]


@pytest.mark.parametrize(
    ("route", "body", "headers", "expected_status", "expected_message"),
    [
        ("ratings", '[{"user_id": 1, "item_id": 1, "rating": "x"}]', JSON_TYPE, 422, "Row 1: The"),
        ("ratings", '[{"user_id": 1, "item_id": 1, "rating": 50}]', JSON_TYPE, 422, "far outside"),
        ("ratings", '[{"user_id": 1, "item": 1}]', JSON_TYPE, 400, "Unknown column 'item'"),
        ("ratings", '[{"user_id": "\\ud800", "item_id": 1}]', JSON_TYPE, 400, "one line of text"),
        ("ratings", "[1, 2]", JSON_TYPE, 400, "array of objects"),
        ("ratings", "[" * 99999, JSON_TYPE, 400, "not JSON"),
        ("ratings", "user,item,rating\n1,1,3\n1,2,x", CSV_TYPE, 422, "line 3: the rating 'x'"),
        ("ratings", b"\x1f\x8b\x08\0", CSV_TYPE, 422, "binary"),
        ("events", '[{"user_id": 1, "item_id": 1}]', JSON_TYPE, 422, "accepts no events"),
        ("forget", '{"user": ""}', JSON_TYPE, 400, "user: "),
        ("ratings", "1,1,3", {"Content-Type": "text/plain"}, 415, "Content-Type"),
        ("ratings", "1,1,3", {}, 415, "Content-Type"),
        ("ratings", "1,1,3", CSV_TYPE | {"Origin": "http://elsewhere.example"}, 403, "web pages"),
        ("ratings", "1,1,3", CSV_TYPE | {"Sec-Fetch-Site": "cross-site"}, 403, "web pages"),
        ("ratings", "1,1,3", CSV_TYPE | {"Host": "elsewhere.example"}, 403, "only to localhost"),
        ("ratings", "1,1,3\n" * (limits.MAX_BODY_BYTES // 5), CSV_TYPE, 413, "8 MiB"),
        ("ratings", [b"1,1,3\n" * 2**18] * 6, CSV_TYPE, 413, "8 MiB"),
    ],
    ids=lambda value: str(value)[:20],
)  # fmt: skip
def test_invalid_write_is_rejected_and_changes_nothing(
    films_client, route, body, headers, expected_status, expected_message
):
    initial_status = films_client.get("/status").json()
    response = films_client.post(route, content=body, headers=headers)
    assert response.status_code == expected_status
    assert expected_message in response.json()["detail"]
    assert films_client.get("/status").json() == initial_status


def test_command_on_a_served_file_reports_the_server_address(films_client, cli, monkeypatch):
    monkeypatch.setattr(file_lock, "_HOLDER_TIMEOUT_SECONDS", 0)
    stderr = cli("top", "--db", films_client.directory / "films.duckdb", exit_code=1).stderr
    assert str(films_client.base_url) in stderr
    assert "stop the server" in stderr


def test_non_loopback_host_requires_a_token_and_the_token_is_checked(cli, monkeypatch):
    monkeypatch.setenv("RECSQL_TOKEN", " ")
    assert "RECSQL_TOKEN" in cli("serve", "--host", "0.0.0.0", exit_code=1).stderr
    assert not Path("recsql.duckdb").exists()
    with run_server(token="secret") as client:
        for authorization, expected_status in (
            ("", 401),
            ("Bearer wrong", 401),
            ("Bearer secret", 200),
        ):
            assert (
                client.get("/status", headers={"Authorization": authorization}).status_code
                == expected_status
            )


def test_empty_file_accepts_events_publishes_exports_and_forgets_a_user():
    with run_server("--publish", "copy.duckdb") as client:
        assert "no ratings yet" in client.get("/top").json()["detail"]
        log = "user,item\n" + "".join(f"u{n},pen\nu{n},ink\nv{n},lamp\n" for n in range(5))
        assert client.post("/events", content=log, headers=CSV_TYPE).json() == {"stored": 15}
        assert client.post("/items", json=[{"item_id": "ink", "title": "Ink"}]).json()["stored"]
        event = {"user_id": "Somebody", "item_id": "pen", "occurred_at": "2024-01-01T10:00Z"}
        assert [client.post("/events", json=[event]).json()["stored"] for _ in "12"] == [1, 0]
        assert "pen" not in client.get("/recommend?user=Somebody").text
        wait_until(lambda: client.get("/recommend?user=Somebody").json()[0]["source"] != "top")
        assert client.get("/recommend?user=Somebody").json()[0]["title"] == "Ink"
        wait_until(lambda: b"Somebody" in Path("copy.duckdb").read_bytes())
        assert client.post("/unrate", json={"user": "u0", "item": "Ink"}).json() == {"removed": 1}
        assert client.post("/forget", json={"user": "Somebody"}).json() == {"removed": 1}
        assert client.get("/status").json()[0]["events"] == 14
    assert client.process.returncode == 0
    assert sorted(path.name for path in Path().iterdir()) == ["copy.duckdb", "recsql.duckdb"]
    assert not any(b"Somebody" in path.read_bytes() for path in Path().iterdir())
    assert run_external_sql("copy.duckdb", "SELECT count(*) FROM events") == [(14,)]


def test_reads_and_writes_succeed_concurrently_with_forget(event_log_file):

    def send_requests(user):
        if user < 3:
            return [client.post("/forget", json={"user": user + n}) for n in (1, 4)]
        event = [{"user_id": user, "item_id": 1}]
        requests = [("GET", f"/top?n={user}", None), ("POST", "/events", event)] * 8
        return [client.request(http_method, url, json=body) for http_method, url, body in requests]

    with run_server("--publish", "copy.duckdb", "--timeout", 60) as client:
        responses = run_concurrently(send_requests, [0, 1, 2, *range(50, 60)])
    assert not [
        (response.url, response.text)
        for response in chain(*responses)
        if response.status_code != 200
    ]
    counts_query = "SELECT count_if(user_id::INT >= 50), count_if(user_id::INT <= 6) FROM events"
    assert (
        run_external_sql("recsql.duckdb", counts_query)
        == run_external_sql("copy.duckdb", counts_query)
        == [(80, 0)]
    )


@pytest.mark.parametrize("signal_number", [signal.SIGTERM, signal.SIGKILL])
def test_acknowledged_writes_survive_a_termination_signal(cli, event_log_file, signal_number):
    acknowledged_pairs = []

    def post_events(user):
        with suppress(httpx.TransportError):
            for item in range(1, 40):
                if client.post("/events", json=[{"user_id": user, "item_id": item}]).is_success:
                    acknowledged_pairs.append((str(user), str(item)))
                if len(acknowledged_pairs) > 40:
                    client.process.send_signal(signal_number)

    with run_server() as client:
        run_concurrently(post_events, range(100, 108))
    assert signal_number == signal.SIGKILL or not Path("recsql.duckdb.wal").exists()
    cli("check")
    stored_pairs = run_external_sql(
        "recsql.duckdb", "SELECT user_id, item_id FROM events WHERE user_id::INT > 99"
    )
    assert len(acknowledged_pairs) > 40
    assert set(acknowledged_pairs) <= set(stored_pairs)


def test_request_limit_rejects_excess_requests_until_idle_ones_time_out(event_log_file):
    with run_server("--timeout", 3) as client:
        request_head = b"POST /events HTTP/1.1\r\nHost: localhost\r\nContent-Type: text/csv\r\n"
        address = (client.base_url.host, client.base_url.port)
        idle_connections = [
            socket.create_connection(address) for _ in range(limits.MAX_CONCURRENT_REQUESTS)
        ]
        for connection in idle_connections:
            connection.sendall(request_head + b"Content-Length: 9\r\n\r\n")
        wait_until(lambda: client.get("/nothing").headers.get("Retry-After"))
        for connection in idle_connections:
            with connection:
                assert connection.recv(12) in (b"HTTP/1.1 408", b"HTTP/1.1 503")
        assert client.get("/top").is_success


def test_schemathesis_finds_no_server_error(event_log_file):
    with run_server() as client:
        Path("openapi.json").write_text(json.dumps(client.get("/openapi.json").json()))
        options = "--checks not_a_server_error --seed 1 -n 8 --phases fuzzing --no-shrink"
        command = [Path(sys.executable).with_name("schemathesis"), "run", "openapi.json"]
        process = subprocess.run(
            [*command, "--url", str(client.base_url), *options.split()],
            capture_output=True,
            text=True,
            env=os.environ | {"NO_PROXY": "127.0.0.1"},
        )
    assert process.returncode == 0, process.stdout
    assert "Tested: 12" in process.stdout
