"""DuckDB's on-disk format: the storage version, the magic bytes and the write-ahead log's path."""

from pathlib import Path

from recsql.storage import descriptors

# DuckDB 1.4, which analysts may still use, cannot read the default format of DuckDB 2.
STORAGE_VERSION = "v1.4.0"


def get_wal_path(path: Path) -> Path:
    """Return the path of the write-ahead log (WAL) of the database file at `path`."""
    return path.with_name(f"{path.name}.wal")


def is_duckdb_file(path: Path) -> bool:
    """Check the magic bytes, without releasing a lock that this process holds on `path`."""
    header = descriptors.read_bytes(path, 16) if path.is_file() else b""
    return header[8:12] == b"DUCK" and b"\0" in header
