"""Every acknowledged write has its directory entry flushed to disk."""

import errno
import os
from pathlib import Path

import pytest

import recsql

pytestmark = pytest.mark.skipif(os.name != "posix", reason="directory fsync")


@pytest.fixture
def synced_listings(monkeypatch):
    """Maps each synced inode to the names and inodes in the working directory at its last sync."""
    listings = {}

    def record_sync(descriptor):
        listings[os.fstat(descriptor).st_ino] = {
            entry.name: entry.inode() for entry in os.scandir()
        }

    monkeypatch.setattr(os, "fsync", record_sync)
    return listings


def assert_entry_synced(synced_listings, name):
    assert synced_listings[Path().stat().st_ino][name] == Path(name).stat().st_ino


def test_new_file_is_synced(synced_listings):
    recsql.connect("new.duckdb").close()
    assert_entry_synced(synced_listings, "new.duckdb")


def test_each_new_wal_is_synced(db, synced_listings):
    for rating in (3, 4):
        db.sql("CHECKPOINT")
        synced_listings.clear()
        db.rate("a", "x", rating)
        assert_entry_synced(synced_listings, "open.duckdb.wal")


def test_file_that_forget_rewrites_is_synced(films, synced_listings):
    with recsql.connect() as db:
        db.forget("U1")
        assert_entry_synced(synced_listings, films.name)


def test_exports_are_synced(films, synced_listings):
    with recsql.connect(read_only=True) as db:
        db.export("copy.duckdb")
        assert_entry_synced(synced_listings, "copy.duckdb")
        synced_listings.clear()
        db.export_parquet("out", only=["ratings"])
    assert_entry_synced(synced_listings, "out")
    assert {path.stat().st_ino for path in Path("out").rglob("*")} <= synced_listings.keys()


def test_only_an_unsupported_sync_is_ignored(db, monkeypatch):
    def fail_sync(descriptor):
        raise OSError(error_number, os.strerror(error_number))

    monkeypatch.setattr(os, "fsync", fail_sync)
    error_number = errno.EINVAL
    db.rate("a", "x", 3)
    error_number = errno.EIO
    with pytest.raises(recsql.RecsqlError, match="Input/output error"):
        db.rate("a", "x", 4)
