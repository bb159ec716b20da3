"""Limits on the size and shape of a source. All are far above those of real files."""

from recsql.errors import RecsqlError

MAX_LINE_BYTES = 4 * 2**20
MAX_JSON_LINE_BYTES = 256 * 2**20  # a JSON document is often one line
MAX_COLUMNS = 50_000
MAX_ITEM_COLUMNS = 4_096
MAX_NESTING_DEPTH = 32

# Rows are padded to the number of columns, so a small sparse source can expand quadratically.
_MAX_SPARSE_CELLS = 5_000_000
_MAX_CELLS_PER_VALUE = 100

_CONTAINERS = (dict, list, tuple, set)


def check_column_count(name: str, column_count: int) -> None:
    if column_count > MAX_COLUMNS:
        raise RecsqlError(f"{name} has more than the {MAX_COLUMNS:,} columns that recsql reads.")


def check_item_columns(name: str, column_count: int) -> None:
    if column_count > MAX_ITEM_COLUMNS:
        raise RecsqlError(
            f"{name} would give items {column_count:,} columns; the limit is {MAX_ITEM_COLUMNS:,}."
        )


def check_density(name: str, row_count: int, column_count: int, value_count: int) -> None:
    if row_count * column_count > max(_MAX_SPARSE_CELLS, _MAX_CELLS_PER_VALUE * value_count):
        raise RecsqlError(
            f"{name} is too sparse to be a table: {row_count:,} rows have {column_count:,} "
            f"distinct columns, but under 1 cell in {_MAX_CELLS_PER_VALUE} has a value."
        )


def check_nesting(name: str, value: object, depth: int = 1) -> None:
    """Raise if `value` is nested deeper than MAX_NESTING_DEPTH, or contains itself."""
    if not isinstance(value, _CONTAINERS):
        return
    if depth > MAX_NESTING_DEPTH:
        raise make_nesting_error(name)
    for child in value.values() if isinstance(value, dict) else value:
        if isinstance(child, _CONTAINERS):
            check_nesting(name, child, depth + 1)


def make_nesting_error(name: str) -> RecsqlError:
    return RecsqlError(f"{name} nests too deeply: the limit is {MAX_NESTING_DEPTH} levels.")
