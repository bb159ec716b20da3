"""Reads a table or a query from another DuckDB or SQLite file, which is opened read-only."""

import itertools
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import duckdb

from recsql.errors import RecsqlError, UsageError
from recsql.ingest import cells
from recsql.ingest.cells import SourceMetadata
from recsql.ingest.formats import documents, frames, snapshots
from recsql.messages import format_option
from recsql.storage import descriptors, file_format, temp_directories
from recsql.storage.database import Database, quote_identifier, quote_literal

_SQLITE_MAGIC = b"SQLite format 3\0"
_SIDECAR_SUFFIXES = ("-shm", "-wal", "-journal", ".wal", ".wal.checkpoint")


@dataclass(frozen=True)
class DatabaseSource:
    """A database file, and the table or query to read from it."""

    path: Path
    table: str | None = None
    query: str | None = None

    def build_query(self, tables: Sequence[str]) -> str:
        if self.query is not None:
            return self.query
        matches = [name for name in tables if name.lower() == (self.table or name).lower()]
        if len(matches) != 1:
            raise RecsqlError(
                f"{self.path} is a database with the tables {', '.join(tables) or '(none)'}. "
                f"Select one with {format_option('table')}, or pass {format_option('query')}."
            )
        return f"SELECT * FROM {quote_identifier(matches[0])}"


def is_database(path: Path) -> bool:
    return file_format.is_duckdb_file(path) or _is_sqlite_file(path)


def _is_sqlite_file(path: Path) -> bool:
    return path.is_file() and descriptors.read_bytes(path, len(_SQLITE_MAGIC)) == _SQLITE_MAGIC


def is_sidecar(path: Path) -> bool:
    """Return whether `path` is the WAL, journal or shared-memory file of an adjacent database."""
    return any(
        path.name.endswith(suffix) and is_database(Path(str(path).removesuffix(suffix)))
        for suffix in _SIDECAR_SUFFIXES
    )


def read_database(db: Database, source: DatabaseSource) -> SourceMetadata:
    path = source.path.resolve()
    if not is_database(path):
        raise RecsqlError(
            f"{source.path} is not a DuckDB or SQLite file, "
            f"which {format_option('table')} and {format_option('query')} require."
        )
    is_sqlite = _is_sqlite_file(path)
    with temp_directories.create_for_file(db.file) as temp_directory:
        if descriptors.find_descriptors(path):
            copy_database = snapshots.copy_sqlite if is_sqlite else snapshots.copy_duckdb
            copy_database(path, temp_directory / "snapshot")
            path = temp_directory / "snapshot"
        if is_sqlite:
            return _read_sqlite(db, source, path)
        return _read_duckdb(db, source, path, temp_directory / "spill")


def _read_duckdb(
    db: Database, source: DatabaseSource, path: Path, spill_directory: Path
) -> SourceMetadata:
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as connection:
        connection.execute("SET temp_directory = ?", [str(spill_directory)])
        connection.execute(
            "SET memory_limit = ?", [db.fetch_scalar("SELECT current_setting('memory_limit')")]
        )
        connection.execute(f"ATTACH {quote_literal(path)} AS shop (TYPE duckdb, READ_ONLY)")
        connection.execute("SET enable_progress_bar = FALSE; USE shop")
        return frames.read_relation(db, _select_relation(connection, source), str(source.path))


def _select_relation(
    connection: duckdb.DuckDBPyConnection, source: DatabaseSource
) -> duckdb.DuckDBPyRelation:
    tables = [name for (name,) in connection.execute("SHOW TABLES").fetchall()]
    if source.table and "." in source.table and source.table not in tables:
        return connection.table(source.table)  # in another schema
    statements = connection.extract_statements(source.build_query(tables))
    if [statement.type for statement in statements] != [duckdb.StatementType.SELECT]:
        raise UsageError(f"{format_option('query')} takes one SELECT statement.")
    return connection.sql(statements[0])


def _read_sqlite(db: Database, source: DatabaseSource, path: Path) -> SourceMetadata:
    name = str(source.path)
    list_tables_sql = (
        "SELECT name FROM sqlite_master WHERE name = tbl_name AND name NOT GLOB 'sqlite_*'"
    )
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as connection:
            # Disables ATTACH, by which a query could write another file.
            connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
            rows = connection.execute(
                source.build_query([*itertools.chain(*connection.execute(list_tables_sql))])
            )
            cells.add_text_rows(
                db, name, cells.join_rows([*map(documents.format_cell, row)] for row in rows)
            )
            return SourceMetadata(name, "row", [column[0] for column in rows.description or ()])
    except sqlite3.Error as error:
        raise RecsqlError(f"{name} could not be read as a SQLite file: {error}.") from error
