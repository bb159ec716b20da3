"""Upgrading a file's format version is reported, since the older release then rejects the file."""

import lzma
import re
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import run_external_sql

RELEASED_FILE = Path(__file__).parents[1] / "released" / "5-ratings.duckdb.xz"
WARNING = re.compile(r"Upgraded recsql.duckdb from format version 5 to \d+\. .* no longer open")


@pytest.fixture
def old_file():
    Path("recsql.duckdb").write_bytes(lzma.decompress(RELEASED_FILE.read_bytes()))


def test_a_read_only_command_warns_once(cli, old_file):
    assert len(WARNING.findall(cli("status").stderr)) == 1
    assert cli("status").stderr == ""


def test_the_server_warns_before_it_serves(old_file):
    command = [sys.executable, "-m", "recsql", "serve", "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        first_line = process.stderr.readline()
        process.kill()
    assert WARNING.match(first_line)


def test_a_new_file_or_a_rebuild_does_not_warn(cli):
    assert "Upgraded" not in cli("rate", "a", "x", 3).stderr
    run_external_sql("recsql.duckdb", "UPDATE _recsql.build SET sql_hash = 'old'")
    assert cli("status").stderr == ""
