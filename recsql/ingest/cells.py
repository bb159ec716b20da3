"""Fills the temporary view `_cells`: a source's rows as lists of text, with line numbers."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import duckdb

from recsql.ingest import limits
from recsql.storage import temp_directories
from recsql.storage.database import Database

# Rows are passed to DuckDB as one string, joined by the ASCII unit and record separators.
CELL_SEPARATOR = "\x1f"
ROW_SEPARATOR = "\x1e"
MALFORMED_MARKER = "\x1d"  # prefixes a row that could not be split into cells
EXPLICIT_NULL = " "  # equal to an empty cell once trimmed, so only the item reader distinguishes it

CHUNK_CHARACTERS = 2**20


@dataclass(frozen=True)
class SourceMetadata:
    """Describes the source whose rows are in `_cells`."""

    name: str
    row_noun: str = "line"  # the noun for a row in messages: line, row, record or item
    header: Sequence[str] | None = None  # set only if the format itself names the columns
    separator: str | None = None  # set for delimited text, in which a short row is an error
    encoding: str | None = None  # set for text that is not UTF-8
    frame: Any = None  # the pandas frame that was read, with any index of ids as a column
    column_types: Sequence[str] = ()  # set for a typed source other than pandas
    part_last_lines: Sequence[int] = ()  # one for each file, if several were read as one
    # True for JSON objects: an empty or absent cell is a missing key, and a null is EXPLICIT_NULL.
    has_optional_keys: bool = False

    def format_location(self, line: int) -> str:
        return f"{self.name}, {self.row_noun} {line}"


def join_rows(rows: Iterable[Sequence[str]]) -> Iterator[str]:
    """Yield `rows` as chunks of about CHUNK_CHARACTERS, for `add_text_rows`."""
    chunk: list[str] = []
    size = 0
    for row in map(CELL_SEPARATOR.join, rows):
        chunk.append(row)
        if (size := size + len(row) + 1) > CHUNK_CHARACTERS:
            yield ROW_SEPARATOR.join(chunk)
            chunk, size = [], 0
    yield ROW_SEPARATOR.join(chunk)


def add_text_rows(db: Database, name: str, chunks: Iterable[str]) -> None:
    db.run_script("ingest/cells:create_text_rows")
    line = 1
    for chunk in chunks:
        db.run_script("ingest/cells:insert_text_rows", text=chunk, first_line=line)
        line += chunk.count(ROW_SEPARATOR) + 1
    db.run_script("ingest/cells:define_data_rows")
    widest_row = db.fetch_row("ingest/cells:count_columns", max_columns=limits.MAX_COLUMNS)
    limits.check_column_count(name, widest_row["column_count"])


def add_typed_rows(db: Database, relation: duckdb.DuckDBPyRelation, name: str) -> SourceMetadata:
    limits.check_column_count(name, len(relation.columns))
    column_types = {
        f"column{index}": str(column_type) for index, column_type in enumerate(relation.types)
    }
    projection = relation.project(
        ", ".join(f"#{n} AS {column}" for n, column in enumerate(column_types, 1))
    )
    # A second projection, since DuckDB 1.5 cannot pass a positional reference to a macro.
    blob_expressions = [
        f"_format_blob({column}) AS {column}"
        for column, column_type in column_types.items()
        if column_type == "BLOB"
    ]
    if blob_expressions:
        db.run_script("ingest/cells:define_format_blob")
        projection = projection.project(f"* REPLACE ({', '.join(blob_expressions)})")
    db.connection.register("_typed_rows", projection)
    db.run_script("ingest/cells:create_typed_rows")
    db.connection.unregister("_typed_rows")
    db.run_script("ingest/cells:define_split_cells")
    db.run_script("ingest/cells:define_data_rows")
    return SourceMetadata(
        name,
        "row",
        relation.columns,
        column_types=[str(column_type) for column_type in relation.types],
    )


def add_parquet_rows(
    db: Database, write_parquet: Callable[[str], object], name: str
) -> SourceMetadata:
    """Read the rows of another connection or library, through a temporary Parquet file."""
    with temp_directories.create_for_file(db.file) as directory:
        write_parquet(file := str(directory / "rows.parquet"))
        return add_typed_rows(db, db.connection.read_parquet(file, hive_partitioning=False), name)
