"""The result of a request: rows and log messages, to convert to a data frame or to print."""

import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

import duckdb

if TYPE_CHECKING:
    import pandas as pd

Row = tuple[Any, ...]


class Rows:
    """A result's rows. They may be a stream that is valid only during the request: see `kept`."""

    def __init__(self, columns: Sequence[str], rows: Iterable[Row]) -> None:
        self.columns = list(columns)
        self.notices: list[str] = []
        self.postprocess: Callable[[pd.DataFrame], pd.DataFrame] = lambda frame: frame
        self._rows = rows

    @staticmethod
    def from_records(records: Sequence[Mapping[str, Any]]) -> "Rows":
        return Rows(list(records[0]), [tuple(record.values()) for record in records])

    @staticmethod
    def from_result(result: duckdb.DuckDBPyConnection) -> "Rows":
        """Fetch all of `result`, so that it survives the next query and can be read repeatedly."""
        return Rows([column[0] for column in result.description or ()], result.fetchall())

    def drop_columns(self, *names: str) -> "Rows":
        indexes = [index for index, column in enumerate(self.columns) if column not in names]
        return Rows(
            [self.columns[index] for index in indexes],
            [tuple(row[index] for index in indexes) for row in self],
        )

    def __iter__(self) -> Iterator[Row]:
        return iter(self._rows)

    def kept(self) -> "Rows":
        """Return an in-memory copy, which stays valid after the request ends."""
        rows = Rows(self.columns, list(self))
        rows.notices, rows.postprocess = self.notices, self.postprocess
        return rows

    def to_frame(self) -> "pd.DataFrame":
        """Return the rows as a pandas frame, with the log messages in `attrs["notices"]`."""
        frame = self.postprocess(self._build_frame())
        frame.attrs["notices"] = self.notices
        return frame

    def _build_frame(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(list(self), columns=self.columns)


class QueryRows(Rows):
    """A query's result, streamed. Read it before the connection runs anything else."""

    def __init__(self, result: duckdb.DuckDBPyConnection) -> None:
        self._result = result
        columns = [column[0] for column in result.description or ()]
        super().__init__(columns, _stream_rows(result))

    def _build_frame(self) -> "pd.DataFrame":
        return self._result.df()


def _stream_rows(result: duckdb.DuckDBPyConnection) -> Iterator[Row]:
    while batch := result.fetchmany(10_000):
        yield from batch


class TableRows(Rows):
    """The numeric and text rows of a cheap, repeatable `query`, which DuckDB can write as CSV."""

    def __init__(
        self,
        connection: duckdb.DuckDBPyConnection,
        query: str,
        temp_directory: AbstractContextManager[Path],
    ) -> None:
        self._connection, self._query, self._temp_directory = connection, query, temp_directory
        self._relation = connection.sql(query)
        super().__init__(self._relation.columns, ())

    def __iter__(self) -> Iterator[Row]:
        return _stream_rows(self._connection.execute(self._query))

    def iterate_distinct_texts(self) -> Iterator[str]:
        """Iterate over the distinct non-NULL values of all VARCHAR columns."""
        column_types = enumerate(self._relation.types, 1)
        text_columns = ", ".join(
            f"#{position}"
            for position, column_type in column_types
            if str(column_type) == "VARCHAR"
        )
        distinct_rows = self._relation.project(f"unnest([{text_columns}])").distinct().fetchall()
        return (text for (text,) in distinct_rows if text is not None)

    def copy_csv(self, stream: TextIO) -> None:
        """Write the rows to `stream` as CSV without a header, through a temporary file."""
        with self._temp_directory as directory:
            self._relation.write_csv(str(path := directory / "rows.csv"), header=False)
            with path.open(encoding="utf-8", newline="") as csv_file:
                shutil.copyfileobj(csv_file, stream)

    def _build_frame(self) -> "pd.DataFrame":
        return self._connection.execute(self._query).df()
