"""The operations that DuckDB and Spark both implement, to fit a model on temporary tables."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, Protocol

Range = tuple[int, int]


class SqlBackend(Protocol):
    def run_script(
        self, script: str, identifiers: Mapping[str, str] | None = None, /, **parameters: Any
    ) -> Any: ...
    def fetch_scalar(self, query: str) -> Any: ...
    def drop_tables(self, *tables: str) -> None: ...
    def open_autocommit_connection(
        self, input_tables: Sequence[str], output_tables: Sequence[str]
    ) -> AbstractContextManager["SqlBackend"]: ...


def count_rows(db: SqlBackend, table: str) -> int:
    return int(db.fetch_scalar(f"SELECT count(*) FROM {table}"))


def split_range(first: int, last: int, size: int) -> list[Range]:
    """Split the integers from `first` to `last` into inclusive ranges of at most `size`."""
    return [(start, min(start + size - 1, last)) for start in range(first, last + 1, size)]
