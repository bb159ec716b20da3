"""Fills `_cells` from a file, standard input, a database or a frame.

The format is detected from the content, not from the file name.
"""

import io
import os
import shutil
import sys
from dataclasses import replace
from pathlib import Path
from typing import IO, Any, TypeAlias

from recsql.errors import RecsqlError
from recsql.ingest import directories
from recsql.ingest.cells import SourceMetadata
from recsql.ingest.directories import PARQUET_MAGIC, ParquetParts, Part
from recsql.ingest.formats import (
    compression,
    databases,
    delimited,
    documents,
    frames,
    parquet_parts,
    text_input,
)
from recsql.ingest.formats.databases import DatabaseSource
from recsql.ingest.options import ReadOptions
from recsql.storage import temp_directories
from recsql.storage.database import Database

# A path, the bytes of a text file, or a frame of one of the libraries that frames.py names.
Source: TypeAlias = Any


def list_parts(source: Source, options: ReadOptions) -> list[Source]:
    """Return the sources to pass to `read_source`: one for each file of a directory of text."""
    if not isinstance(source, str | os.PathLike) or source == "-":
        return [source]
    if options.table or options.query:
        return [DatabaseSource(Path(source), options.table, options.query)]
    expanded = directories.expand_path(source) or source
    return list(expanded) if isinstance(expanded, list) else [expanded]


def get_single_part(source: Source, options: ReadOptions) -> Source:
    first_part, *other_parts = list_parts(source, options)
    if other_parts:
        raise RecsqlError(f"{source} contains several text files; pass one of them.")
    return first_part


def read_source(
    db: Database,
    source: Source,
    options: ReadOptions,
    min_columns: int,
    index_field: str | None = None,
) -> SourceMetadata:
    """Fill `_cells` with the rows of `source`, and return its metadata.

    `min_columns` is the number of columns that a delimiter must produce to be chosen. `index_field`
    is the field, "user" or "id", that the unnamed index of a pandas frame may hold.
    """
    match source:
        case ParquetParts():
            return parquet_parts.read_parquet(db, source)
        case Part():
            return directories.prepend_partition_columns(
                db, _read_file(db, source.path, options, min_columns), source.partition_values
            )
        case DatabaseSource():
            _validate_source_path(db, source.path)
            return databases.read_database(db, source)
        case bytes():
            return _read_text(db, io.BytesIO(source), b"", "the text", options, min_columns)
        case str() if source == "-":
            return _read_compressed(db, sys.stdin.buffer, "standard input", options, min_columns)
        case str() | os.PathLike():
            return _read_file(db, Path(source), options, min_columns)
    return frames.read_frame(db, source, index_field)


def _validate_source_path(db: Database, path: Path) -> None:
    path.stat()
    if path.resolve() == db.file.resolved_path:
        raise RecsqlError(f"{path} is the recsql file itself.")


def _read_file(db: Database, path: Path, options: ReadOptions, min_columns: int) -> SourceMetadata:
    _validate_source_path(db, path)
    if databases.is_database(path):
        return databases.read_database(db, DatabaseSource(path))
    if databases.is_sidecar(path):
        raise RecsqlError(f"{path} is an auxiliary file of a database; pass the database itself.")
    with path.open("rb") as file:
        return _read_compressed(db, file, str(path), options, min_columns)


def _peek_bytes(stream: IO[bytes], size: int = 16) -> bytes:
    if not stream.seekable():
        return bytes(stream.peek(size))  # type: ignore[attr-defined]
    prefix = stream.read(size)
    stream.seek(-len(prefix), os.SEEK_CUR)
    return prefix


def _read_compressed(
    db: Database, raw: IO[bytes], name: str, options: ReadOptions, min_columns: int
) -> SourceMetadata:
    with compression.open_decompressed(raw, _peek_bytes(raw), name) as stream:
        return _read_stream(db, stream, name, options, min_columns)


def _read_stream(
    db: Database,
    stream: IO[bytes],
    name: str,
    options: ReadOptions,
    min_columns: int,
    in_zip: bool = False,
) -> SourceMetadata:
    prefix = stream.read(len(PARQUET_MAGIC))
    if not prefix.startswith((PARQUET_MAGIC, compression.ZIP_MAGIC)):
        return _read_text(db, stream, prefix, name, options, min_columns)
    with temp_directories.create_for_file(db.file) as directory:  # Parquet and zip need to seek
        with (copy_path := directory / "source").open("wb") as file:
            file.write(prefix)
            shutil.copyfileobj(stream, file)
        if prefix == PARQUET_MAGIC:
            return parquet_parts.read_parquet(db, ParquetParts(name, [Part(copy_path, {})]))
        if not in_zip:
            with compression.open_zip_member(copy_path, name) as member:
                if member:
                    member_name = f"{name} ({member.name})"
                    return _read_stream(db, member, member_name, options, min_columns, in_zip=True)
        return documents.read_workbook(db, copy_path, name)


def _read_text(
    db: Database,
    stream: IO[bytes],
    prefix: bytes,
    name: str,
    options: ReadOptions,
    min_columns: int,
) -> SourceMetadata:
    content, encoding = text_input.read_text(stream, prefix, name, options.encoding)
    if text_input.is_json(content):
        return replace(documents.read_json(db, content, name), encoding=encoding)
    return replace(delimited.read_delimited(db, content, name, min_columns), encoding=encoding)
