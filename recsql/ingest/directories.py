"""Expands a directory or a glob pattern into files, with their Hive partition columns."""

import glob
import itertools
import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import unquote

from recsql.errors import RecsqlError
from recsql.ingest import column_names, directory_walk
from recsql.ingest.cells import SourceMetadata
from recsql.ingest.formats import databases, table_formats
from recsql.storage import descriptors
from recsql.storage.database import Database

PARQUET_MAGIC = b"PAR1\x15"  # with the byte that follows it, since text may start with PAR1
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"


@dataclass(frozen=True)
class Part:
    """One file of a directory or pattern, with the values of its `key=value` parent directories."""

    path: Path
    partition_values: dict[str, str]


@dataclass(frozen=True)
class ParquetParts:
    """Parquet files that are read as one source."""

    name: str
    parts: list[Part]


def expand_path(name: str | os.PathLike[str]) -> list[Part] | ParquetParts | None:
    """Return the files of a directory or glob pattern, or None if `name` is neither."""
    path = Path(name)
    if path.is_dir():
        root = path
    elif not path.exists() and glob.has_magic(str(name)):
        root = Path(*itertools.takewhile(lambda segment: not glob.has_magic(segment), path.parts))
    else:
        return None
    files = directory_walk.find_files(root, path.relative_to(root).parts)
    real_paths = ((file.parent.resolve() / file.name).as_posix() for file in files)
    table_formats.validate_plain_files(real_paths, _has_match)
    parts = [
        Part(file, parse_partitions(file.relative_to(root).parts[:-1]))
        for file in files
        if not databases.is_sidecar(file)
    ]
    if not parts:
        raise RecsqlError(f"{name} contains no files to read.")
    return ParquetParts(str(name), parts) if all(map(_is_parquet, parts)) else parts


def _has_match(directory: str, pattern: str) -> bool:
    return any(glob.iglob(pattern, root_dir=directory))  # noqa: PTH207 (ignores OSError)


def parse_partitions(directory_names: Iterable[str]) -> dict[str, str]:
    """Return the value of each `key=value` directory name as text. NULL is the empty string."""
    pairs = (map(unquote, name.split("=", 1)) for name in directory_names if "=" in name)
    return {key: "" if value in (_HIVE_NULL, "NULL") else value for key, value in pairs}


def _is_parquet(part: Part) -> bool:
    return descriptors.read_bytes(part.path, len(PARQUET_MAGIC)) == PARQUET_MAGIC


def prepend_partition_columns(
    db: Database, metadata: SourceMetadata, partition_values: dict[str, str]
) -> SourceMetadata:
    """Prepend `partition_values` as columns to `_cells`, if the source has a recognised header."""
    first_row = db.fetch_scalar("SELECT cells FROM _cells ORDER BY line LIMIT 1") or []
    header_cells = metadata.header or first_row
    partition_values = {
        key: value for key, value in partition_values.items() if key not in header_cells
    }
    if partition_values and any(map(column_names.is_known_name, header_cells)):
        keys, values = [*partition_values], [*partition_values.values()]
        db.run_script(
            "ingest/cells:prepend_columns",
            first_row_cells=values if metadata.header else keys,
            other_row_cells=values,
        )
        db.run_script("ingest/cells:define_split_cells")
        return replace(metadata, header=metadata.header and [*keys, *metadata.header])
    return metadata
