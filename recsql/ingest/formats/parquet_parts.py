"""Reads several Parquet files as one source."""

import glob
import itertools
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import duckdb

from recsql.errors import RecsqlError
from recsql.ingest import cells
from recsql.ingest.cells import SourceMetadata
from recsql.ingest.directories import ParquetParts, Part
from recsql.storage.database import Database, quote_identifier, quote_literal


def read_parquet(db: Database, source: ParquetParts) -> SourceMetadata:
    try:
        rows = db.connection.sql(_build_query(db, source.parts))
        metadata = f"parquet_file_metadata({_format_paths(source.parts)})"
        row_counts = db.execute_sql(f"SELECT num_rows FROM {metadata}").fetchall()
        last_lines = list(itertools.accumulate(row_count for (row_count,) in row_counts))
        return replace(cells.add_typed_rows(db, rows, source.name), part_last_lines=last_lines)
    except (duckdb.InvalidInputException, duckdb.IOException) as error:
        raise RecsqlError(f"{source.name} is a damaged Parquet file.") from error


def _build_query(db: Database, parts: Sequence[Part]) -> str:
    """Return a query for the rows of all `parts` in order, with their partition columns."""
    stored_columns = db.connection.sql(_format_scan(parts)).columns
    partition_keys = dict.fromkeys(
        key for part in parts for key in part.partition_values if key not in stored_columns
    )

    def select_partitions(group: Sequence[Part]) -> list[str]:
        expressions = []
        for key in partition_keys:
            literals = [quote_literal(part.partition_values.get(key, "")) for part in group]
            expressions.append(f"{_select_by_file(literals)} AS {quote_identifier(key)}")
        return expressions

    groups = _group_by_schema(db, parts)
    schemas = [_read_column_types(db, parts[indexes[0]]) for indexes in groups]
    if not (mixed_columns := _find_mixed_columns(schemas)):
        return f"SELECT {', '.join(['*', *select_partitions(parts)])} {_format_scan(parts)}"

    # One scan would cast such a column to DOUBLE, which merges distinct ids above 2^53.
    queries = []
    for indexes, schema in zip(groups, schemas, strict=True):
        group = [parts[index] for index in indexes]
        expressions = [
            f"_recsql.format_id({quote_identifier(name)}) AS {quote_identifier(name)}"
            if name.lower() in mixed_columns
            else quote_identifier(name)
            for name in schema
        ]
        expressions += select_partitions(group)
        expressions.append(f"{_select_by_file([*map(str, indexes)])} AS _recsql_part")
        expressions.append("file_row_number AS _recsql_row")
        queries.append(f"SELECT {', '.join(expressions)} {_format_scan(group)}")
    return (
        f"SELECT {', '.join(map(quote_identifier, [*stored_columns, *partition_keys]))} "
        f"FROM ({' UNION ALL BY NAME '.join(queries)}) ORDER BY _recsql_part, _recsql_row"
    )


def _group_by_schema(db: Database, parts: Sequence[Part]) -> list[list[int]]:
    """Return the indexes into `parts` of the files with each distinct schema."""
    fields = db.execute_sql(
        "SELECT file_name, name, type, converted_type, logical_type, scale, precision "
        f"FROM parquet_schema({_format_paths(parts)})"
    ).fetchall()
    groups = defaultdict(list)
    for index, (_, file_fields) in enumerate(itertools.groupby(fields, lambda field: field[0])):
        groups[tuple(field[1:] for field in file_fields)].append(index)
    return list(groups.values())


def _read_column_types(db: Database, part: Part) -> dict[str, str]:
    relation = db.connection.sql(_format_scan([part]))
    return dict(zip(relation.columns, map(str, relation.types), strict=True))


def _find_mixed_columns(schemas: Sequence[dict[str, str]]) -> set[str]:
    """Return the lower-case names of the columns that are floating-point in only some files."""
    types_by_name = defaultdict(set)
    for schema in schemas:
        for name, column_type in schema.items():
            types_by_name[name.lower()].add(column_type)
    return {
        name
        for name, types in types_by_name.items()
        if len(types) > 1 and types & {"FLOAT", "DOUBLE"}
    }


def _format_scan(parts: Sequence[Part]) -> str:
    # DuckDB's own Hive partitioning would also take columns from directories above the root.
    options = "hive_partitioning = FALSE, union_by_name = TRUE"
    return f"FROM read_parquet({_format_paths(parts)}, {options})"


def _format_paths(parts: Sequence[Part]) -> str:
    return f"[{', '.join(quote_literal(glob.escape(str(part.path))) for part in parts)}]"


def _select_by_file(literals: Sequence[str]) -> str:
    """Return an expression that gives each row the literal at its file's index in the scan."""
    return f"[{', '.join(literals)}][CAST(file_index AS BIGINT) + 1]"
