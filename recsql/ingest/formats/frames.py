"""Reads in-memory sources: pandas and Polars frames, Arrow tables and DuckDB relations."""

from typing import TYPE_CHECKING, Any

import duckdb

from recsql.errors import RecsqlError, UsageError
from recsql.ingest import cells, column_names
from recsql.ingest.cells import SourceMetadata
from recsql.ingest.formats import documents
from recsql.storage.database import Database, quote_identifier

if TYPE_CHECKING:
    import pandas as pd

FRAME_NAME = "the data frame"

# DuckDB writes these to Parquet as DOUBLE or BLOB, and Polars as raw bytes.
_DUCKDB_WIDE_INTEGERS = ("HUGEINT", "UHUGEINT", "BIGNUM")
_POLARS_WIDE_INTEGERS = ("Int128", "UInt128")


def is_table(source: object) -> bool:
    type_name = type(source).__name__
    is_arrow = hasattr(source, "__arrow_c_stream__") and hasattr(source, "schema")
    return is_arrow or type_name == "LazyFrame" or isinstance(source, duckdb.DuckDBPyRelation)


def read_frame(db: Database, source: Any, index_field: str | None) -> SourceMetadata:
    import pandas as pd

    if isinstance(source, pd.DataFrame):
        return _read_pandas(db, source, index_field)
    if not is_table(source):
        raise UsageError(f"Expected a path or a data frame, not a {type(source).__name__}.")
    if isinstance(source, duckdb.DuckDBPyRelation):
        return read_relation(db, source, FRAME_NAME)
    if hasattr(source, "collect_schema"):  # Polars would need PyArrow to export its rows
        return cells.add_parquet_rows(
            db, _convert_polars_types(source.lazy()).sink_parquet, FRAME_NAME
        )
    return cells.add_typed_rows(
        db, db.connection.from_arrow(_convert_arrow_types(source)), FRAME_NAME
    )


def read_relation(db: Database, relation: duckdb.DuckDBPyRelation, name: str) -> SourceMetadata:
    """Read a relation of another DuckDB connection, keeping every digit of its integers."""
    is_wide = [str(column_type) in _DUCKDB_WIDE_INTEGERS for column_type in relation.types]
    if any(is_wide):
        expressions = (
            f"#{index + 1}{'::VARCHAR' if is_wide[index] else ''} AS {quote_identifier(column)}"
            for index, column in enumerate(relation.columns)
        )
        relation = relation.project(", ".join(expressions))
    return cells.add_parquet_rows(db, relation.write_parquet, name)


def _convert_polars_types(frame: Any) -> Any:
    """Cast 128-bit integers to text, and drop object columns, which Parquet cannot hold."""
    schema = frame.collect_schema()
    casts = {name: str for name, dtype in schema.items() if str(dtype) in _POLARS_WIDE_INTEGERS}
    return frame.cast(casts).drop([name for name, dtype in schema.items() if dtype.is_object()])


def _convert_arrow_types(table: Any) -> Any:
    """Cast decimal256 to text, and drop halffloat columns. DuckDB can read neither type."""
    if not type(table).__module__.startswith("pyarrow") or not any(
        str(field.type).startswith(("decimal256", "halffloat")) for field in table.schema
    ):
        return table
    table = table.read_all() if hasattr(table, "read_all") else table
    import pyarrow as pa

    for index, field in enumerate(table.schema):
        if pa.types.is_decimal256(field.type):
            # Arrow's own cast would write zero with an exponent, as 0E-38.
            values = table.column(index).to_pylist()
            strings = [None if value is None else f"{value:f}" for value in values]
            table = table.set_column(index, field.name, pa.array(strings, pa.string()))
    return table.drop_columns([field.name for field in table.schema if field.type == pa.float16()])


def _read_pandas(db: Database, frame: "pd.DataFrame", index_field: str | None) -> SourceMetadata:
    import pandas as pd

    if any(frame.index.names) and not set(frame.index.names) & set(frame.columns):
        frame = frame.reset_index()
    if frame.columns.empty:
        raise RecsqlError("The data frame is empty.")
    if index_field and _index_holds_ids(frame, index_field):
        frame = frame.reset_index(names=index_field)
    converted = frame.set_axis([f"column{n}" for n in range(frame.shape[1])], axis="columns")
    # DuckDB rejects some dtypes, and infers one type for an object column, which rounds the values
    # of other types. Such columns are converted to text first.
    for column, dtype in converted.dtypes.items():
        if not _is_native_dtype(dtype):
            texts = converted[column].astype(object).map(documents.format_cell)
            converted[column] = texts.astype("string")
    cells.add_typed_rows(db, db.connection.from_df(converted), FRAME_NAME)
    header = None if isinstance(frame.columns, pd.RangeIndex) else list(map(str, frame.columns))
    return SourceMetadata(FRAME_NAME, "row", header, frame=frame)


def _is_native_dtype(dtype: Any) -> bool:
    import pandas as pd

    if isinstance(dtype, pd.SparseDtype | pd.CategoricalDtype):
        return False
    is_number = dtype.kind in "biuf" and dtype.itemsize <= 8 and dtype != "float16"
    return bool(is_number or dtype.kind == "M" or isinstance(dtype, pd.StringDtype))


def _index_holds_ids(frame: "pd.DataFrame", field: str) -> bool:
    import pandas as pd

    header = list(map(str, frame.columns))
    if (
        column_names.find_matching_columns(field, header)
        or column_names.normalize_name(header[0]) == "id"
    ):
        return False
    if field == "id":
        return not isinstance(frame.index, pd.RangeIndex)
    # The first column of a wide-format frame holds the users only if it cannot hold ratings.
    is_numeric = pd.api.types.is_numeric_dtype
    return is_numeric(frame.iloc[:, 0]) or not is_numeric(frame.index)
