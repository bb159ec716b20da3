"""Runs SQL that the user supplies."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

import duckdb
from duckdb import StatementType

from recsql.errors import BadRatingsError, UsageError
from recsql.lifecycle import incremental
from recsql.messages import log_warning
from recsql.operations import feedback_type
from recsql.results import QueryRows, Rows
from recsql.storage.database import Database, quote_identifier

# A SELECT may contain one of these in its WITH clause.
_WRITE_KEYWORD = re.compile(rb"(insert|update|delete|merge|truncate|copy)\b", re.IGNORECASE)


def _get_statement_types(query: str) -> set[StatementType]:
    # Use a new cursor, since threads cannot share DuckDB's default connection.
    with duckdb.connect(":default:").cursor() as parser:
        statement_types = {statement.type for statement in parser.extract_statements(query)}
    if not statement_types:
        raise UsageError("The query is empty.")
    return statement_types


def is_read_only(query: str) -> bool:
    if not _get_statement_types(query) <= {StatementType.SELECT, StatementType.SET}:
        return False
    text = query.encode()
    return not any(_WRITE_KEYWORD.match(text, start) for start, _ in duckdb.tokenize(query))


def _convert_numpy_values(value: Any) -> Any:
    """Convert NumPy scalars and arrays, which DuckDB cannot bind, to Python values."""
    if isinstance(value, Mapping):
        return {name: _convert_numpy_values(element) for name, element in value.items()}
    if isinstance(value, list | tuple):
        return [_convert_numpy_values(element) for element in value]
    is_numeric = getattr(getattr(value, "dtype", None), "kind", "M") != "M"
    return value.tolist() if is_numeric else value


def run_read_query(db: Database, user_connection: Database, query: str, params: object) -> Rows:
    incremental.warn_if_stale(db)
    return QueryRows(user_connection.connection.execute(query, _convert_numpy_values(params)))


def run_write_query(db: Database, query: str, params: object) -> Rows:
    """Run `query`, refresh the models, and return the rows of its last statement."""
    if StatementType.TRANSACTION in _get_statement_types(query):
        return _run_explicit_transaction(db, query, params)

    with _bypass_session_names(db):
        was_stale = incremental.count_pending_edits(db)
    with db.begin_write_transaction():
        rows = Rows.from_result(db.connection.execute(query, _convert_numpy_values(params)))
        try:
            _refresh_models(db)
        except BadRatingsError as error:
            if not was_stale:
                raise
            # The query may be one of several that repair invalid rows, so it is committed.
            log_warning(f"The models are still stale. {error}")
    return rows


def _run_explicit_transaction(db: Database, query: str, params: object) -> Rows:
    try:
        rows = Rows.from_result(db.connection.execute(query, _convert_numpy_values(params)))
    finally:
        was_left_open = db.roll_back()
    with db.begin_write_transaction():
        _refresh_models(db)
    if was_left_open:
        raise UsageError("The query did not commit its transaction, so it was rolled back.")
    return rows


def _refresh_models(db: Database) -> None:
    db.file.pending_edit_counts = {}
    with _bypass_session_names(db):
        feedback_type.detect_inserted_events(db)
        incremental.refresh_models(db)


@contextmanager
def _bypass_session_names(db: Database) -> Iterator[None]:
    """Suspend the user's USE, and rename the temporary relations that shadow the file's tables."""
    search_path = db.fetch_scalar("SELECT current_setting('search_path')")
    shadowing_relations = db.run_script("operations/user_sql:list_shadowing_relations").fetchall()
    db.execute_sql(f"USE {quote_identifier(db.file.name)}.main")
    for relation_type, name in shadowing_relations:
        db.execute_sql(f"ALTER {relation_type} temp.main.{name} RENAME TO _shadowing_{name}")
    try:
        yield
    finally:
        # After a DuckDB error, the transaction's rollback restores the names.
        with suppress(duckdb.TransactionException):
            for relation_type, name in shadowing_relations:
                db.execute_sql(
                    f"ALTER {relation_type} temp.main._shadowing_{name} RENAME TO {name}"
                )
            db.execute_sql("SET search_path = ?", search_path)
