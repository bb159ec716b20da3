import shutil

import pytest

import recsql


@pytest.fixture(scope="session")
def events_template(templates, tmp_path_factory):
    """An empty implicit-feedback file to copy. It ranks by popularity, so it fits no weights."""
    path = shutil.copy(templates / "empty.duckdb", tmp_path_factory.mktemp("events"))
    with recsql.connect(path) as db:
        db.config("ranking", "popularity")
        db.config("feedback", "implicit")
    return path
