"""A directory or a glob pattern loads each data file once, or is rejected with the reason."""

import os
from pathlib import Path

import pytest
from helpers import read_stored_ratings

import recsql
from recsql.ingest import directory_walk
from recsql.ingest.formats import table_formats


def create_file(path, content=None):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(content or f"user,item,rating\n{Path(path).stem},x,3\n")


@pytest.mark.parametrize(
    ("marker", "name"),
    [
        ("_delta_log/00000000000000000000.json", "Delta"),
        ("metadata/v1.metadata.json", "Iceberg"),
        (".hoodie/hoodie.properties", "Hudi"),
    ],
)
@pytest.mark.usefixtures("skip_model_build")
def test_table_format_is_rejected_at_any_directory_level(db, marker, name):
    create_file(f"lake/table/{marker}", "{}")
    create_file("cache/a.csv")
    Path("lake/table/day=1").mkdir()
    Path("lake/table/day=1/a.csv").symlink_to("../../../cache/a.csv")
    Path("link").symlink_to("lake/table/day=1")
    for source in ("lake/table", "lake", "lake/table/day=1", "lake/**/*.csv", "link"):
        with pytest.raises(recsql.RecsqlError, match=f"table is an? {name} table"):
            db.load(source)
    assert db.load("lake/table/day=1/a.csv").added == 1


def test_table_format_check_stops_at_the_root_of_a_uri():
    directories = set()
    paths = ["s3a://bucket/a/1.parquet", "file:/b/c/2.parquet", "file:///d/3.parquet", "/e/4"]
    table_formats.validate_plain_files(paths, lambda directory, _: directories.add(directory))
    assert directories == {
        "s3a://bucket/a",
        "s3a://bucket",
        "file:/b/c",
        "file:/b",
        "file:///d",
        "/e",
    }


@pytest.mark.parametrize("source", ["data", "data/**/*.csv", "data/*", "data/**"])
@pytest.mark.usefixtures("skip_model_build")
def test_symbolic_links_are_followed_and_each_file_is_read_once(db, source):
    create_file("data/user=7/a.csv", "item,rating\nx,3\n")
    create_file("elsewhere/deep/b.csv")
    for link, target in {"more": "../elsewhere", "latest": "user=7", "cycle": "."}.items():
        Path("data", link).symlink_to(target)
    Path("elsewhere/back").symlink_to("../data")
    db.load(source)
    assert read_stored_ratings(db) == {("7", "x"): 3, ("b", "x"): 3}


@pytest.mark.parametrize(
    "pattern", ["*", "*.csv", "*/*.csv", "**/*.csv", "**/b/**/*.csv", "a/?", "[ab]*/**", "x/*"]
)
def test_glob_pattern_matches_the_same_files_as_pathlib(pattern):
    for name in ("1.csv", "a/2.csv", "a/b/3.csv", "a/b/c/4.txt", "b/b/5.csv", "d.csv/6.txt"):
        create_file(name)
    paths = {path for match in Path().glob(pattern) for path in (match, *match.rglob("*"))}
    expected = sorted(filter(Path.is_file, paths))
    assert sorted(directory_walk.find_files(Path(), pattern.split("/"))) == expected


def test_broken_symbolic_link_is_an_error(db):
    create_file("data/a.csv")
    Path("data/more").symlink_to("unmounted")
    with pytest.raises(recsql.RecsqlError, match="more is a broken symbolic link"):
        db.load("data")
    assert db.load("data/*.csv").added == 1


@pytest.mark.skipif(os.name != "posix" or os.getuid() == 0, reason="needs file permissions")
def test_unreadable_directory_is_an_error(db):
    create_file("data/a.csv")
    Path("data/private").mkdir(mode=0)
    with pytest.raises(recsql.RecsqlError, match="private: Permission denied"):
        db.load("data")


def test_double_star_inside_a_name_is_a_usage_error(cli):
    create_file("g/a.csv")
    assert "'**/*.csv'" in cli("load", "g/**.csv", exit_code=2).stderr
