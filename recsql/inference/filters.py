"""Builds the item filter relation from the options `where`, `exclude` and `max_per`."""

from collections.abc import Sequence

import duckdb

from recsql.errors import RecsqlError
from recsql.inference import item_lookup, where_validation
from recsql.messages import format_option
from recsql.storage.database import Database, quote_identifier

DEFAULT_ITEM_FILTERS = "_recsql.default_item_filters"


def create_item_filters(
    db: Database, where: str | None, exclude: Sequence[str] = (), group_column: str | None = None
) -> str:
    """Return the name of a relation (id, is_hidden, group_key) that filters a list."""
    if where is None and not exclude and group_column is None:
        return DEFAULT_ITEM_FILTERS
    excluded = [item_lookup.resolve_item_id(db, item) for item in exclude]
    columns = db.get_item_columns()
    condition = "TRUE" if where is None else where_validation.validate_condition(db, where)
    group_key = "NULL" if group_column is None else _build_group_key(group_column, columns)
    identifiers = {"condition": condition, "group_key": group_key}
    try:
        db.run_script("inference/filters:create_item_filters", identifiers, excluded=excluded)
    except (duckdb.ProgrammingError, duckdb.DataError) as error:
        reason = str(error).splitlines()[0]
        raise RecsqlError(
            f"{format_option('where')} failed ({reason}). "
            f"The items' columns are {', '.join(columns)}. "
            "Ids are text, and a list is searched with list_contains."
        ) from error
    return "_item_filters"


def _build_group_key(column_name: str, columns: dict[str, str]) -> str:
    """Return SQL for the value of an item column, or for its first element if it is a list."""
    for column, column_type in columns.items():
        if column.lower() == column_name.lower():
            return quote_identifier(column) + "[1]" * column_type.endswith("]")
    raise RecsqlError(
        f"{format_option('max_per')} takes a column of the items ({', '.join(columns)}), "
        f"not {column_name!r}."
    )
