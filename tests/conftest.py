import shutil
from functools import partial

import pytest
from click.testing import CliRunner
from helpers import FILMS, make_ratings_frame, make_two_cluster_ratings
from hypothesis import HealthCheck, settings

import recsql
from recsql.cli import main
from recsql.lifecycle import initialization

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=10,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


# The tests in these directories check how a file is created, or tell two new files apart.
DIRECTORIES_THAT_CREATE_FILES = {"contract", "lifecycle", "storage"}


def pytest_addoption(parser):
    parser.addoption(
        "--first-case-only", action="store_true", help="Run one case of each parametrized test."
    )


def pytest_collection_modifyitems(config, items):
    if config.getoption("--first-case-only"):
        first_cases = {}
        for item in items:
            first_cases.setdefault((item.path, item.originalname), item)
        items[:] = first_cases.values()


@pytest.fixture(autouse=True)
def _use_temp_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("RECSQL_DB", raising=False)


@pytest.fixture(autouse=True)
def _create_files_from_template(request, templates, monkeypatch):
    if request.path.parent.name not in DIRECTORIES_THAT_CREATE_FILES:
        copy_template = partial(shutil.copyfile, templates / "empty.duckdb")
        monkeypatch.setattr(initialization, "_create_file", copy_template)


@pytest.fixture(scope="session")
def templates(tmp_path_factory):
    """The directory of the files that tests copy, which is faster than building them."""
    directory = tmp_path_factory.mktemp("templates")
    recsql.connect(directory / "empty.duckdb").close()
    with recsql.connect(directory / "films.duckdb") as db:
        db.load(make_ratings_frame(FILMS))
    with recsql.connect(directory / "trained.duckdb") as db:
        db.load(make_ratings_frame(make_two_cluster_ratings(users=40, items=12)))
        db.train()
    return directory


@pytest.fixture(scope="session")
def create_template(templates, tmp_path_factory):
    """A function that loads `ratings` into a new file and returns its path, for tests to copy."""

    def create_file(ratings):
        path = tmp_path_factory.mktemp("ratings") / "template.duckdb"
        with recsql.connect(shutil.copy(templates / "empty.duckdb", path)) as db:
            db.load(make_ratings_frame(ratings))
        return path

    return create_file


@pytest.fixture
def db(templates, tmp_path):
    """An open file with no ratings."""
    with recsql.connect(shutil.copy(templates / "empty.duckdb", tmp_path / "open.duckdb")) as db:
        yield db


@pytest.fixture
def films(templates, tmp_path):
    """The path of the default file, which is closed and holds the ratings in FILMS."""
    return shutil.copy(templates / "films.duckdb", tmp_path / "recsql.duckdb")


@pytest.fixture
def cli():
    def run_command(*arguments, exit_code=0, stdin=None):
        result = CliRunner().invoke(main, map(str, arguments), stdin, catch_exceptions=False)
        assert result.exit_code == exit_code, result.output
        return result

    return run_command
