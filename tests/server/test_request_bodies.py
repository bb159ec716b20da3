"""The server decodes a body by its charset, and rejects ambiguous or pathological requests."""

import shutil

import pytest
from server_support import run_server

import recsql


@pytest.fixture(scope="module")
def client(templates, tmp_path_factory):
    path = shutil.copy(templates / "empty.duckdb", tmp_path_factory.mktemp("server"))
    with recsql.connect(path) as db:
        db.rate("a", "x", 3)
    with run_server("--db", path) as client:
        yield client


def post_body(client, route, body, content_type):
    return client.post(route, content=body, headers={"Content-Type": content_type})


@pytest.mark.parametrize(
    ("charset", "parameter"),
    [("cp1251", "charset=windows-1251"), ("utf-16le", 'CHARSET="UTF-16LE"')],
)
def test_every_post_route_applies_the_charset(client, charset, parameter):
    def post_text(route, media_type, text):
        return post_body(client, route, text.encode(charset), f"{media_type}; {parameter}").json()

    post_text("ratings", "text/csv", "user,item,rating\n" + "Иван,щи,3\n")
    post_text("ratings", "application/json", '[{"user_id": "Иван", "item_id": "x", "rating": 3}]')
    post_text("items", "text/csv", "item_id,title\n" + "щи,Щи\n")
    [row] = client.get("predict", params={"user": "a", "item": "щи"}).json()
    assert row["title"] == "Щи"
    pair = '{"user": "Иван", "item": "щи"}'
    assert post_text("unrate", "application/json", pair) == {"removed": 1}
    assert client.post("forget", json={"user": "Иван"}).json() == {"removed": 1}


@pytest.mark.parametrize("charset", ["nonesuch", "punycode", "IDNA", "unicode_escape", "zlib", ""])
def test_unsupported_charset_returns_415(client, charset):
    response = post_body(client, "ratings", b"b,x,3", f"text/csv; charset={charset}")
    assert response.status_code == 415
    assert repr(charset) in response.json()["detail"]


def test_body_that_is_invalid_in_its_charset_returns_400(client):
    response = post_body(client, "ratings", "é,x,3".encode("cp1252"), "text/csv; charset=utf-8")
    assert response.status_code == 400
    assert "not valid utf-8" in response.json()["detail"]


def test_repeated_single_valued_parameter_returns_400(client):
    for query in ("recommend?user=a&user=b", "top?where=true&where=false", "top?n=1&n=1"):
        response = client.get(query)
        assert response.status_code == 400
        assert "given 2 times" in response.json()["detail"]
    assert (
        post_body(client, "forget", '{"user": "b", "user": "c"}', "application/json").status_code
        == 400
    )
    assert client.get("top?exclude=x&exclude=y").status_code == 200
