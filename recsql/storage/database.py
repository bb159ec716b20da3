"""One connection to a database file: runs SQL, and manages transactions and temporary tables."""

import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar, cast

import duckdb

from recsql.definitions import sql_loader
from recsql.errors import RecsqlError
from recsql.storage import durability, temp_directories, timeouts
from recsql.storage.database_file import DatabaseFile

Value = TypeVar("Value")
Record = dict[str, Any]

_MAX_SMALL_TABLE_ROWS = 20_000


def quote_literal(text: str | Path) -> str:
    """Return a SQL string literal, for statements that accept no parameters, such as ATTACH."""
    return "'" + str(text).replace("'", "''") + "'"


def quote_identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def fetch_records(result: duckdb.DuckDBPyConnection) -> list[Record]:
    columns = [column[0] for column in result.description]
    return [dict(zip(columns, row, strict=True)) for row in result.fetchall()]


@lru_cache(maxsize=1024)
def _get_cached_statements(sql: str) -> list[duckdb.Statement]:
    """Return the cache entry for `sql`, which is empty until a connection has parsed it.

    Parsing a script can take as long as running it.
    """
    return []


class Database:
    """A connection with its own temporary tables. Only one thread may use it at a time."""

    def __init__(self, file: DatabaseFile) -> None:
        self.file, self.path, self.read_only = file, file.path, file.read_only
        self.connection = file.open_connection()
        self._finalizer = weakref.finalize(self, file.close_connection, self.connection)
        self._in_transaction = False
        self._in_write_transaction = False
        self._cache = file.cache if file.read_only else None

    def execute_sql(self, statement: str, *parameters: object) -> duckdb.DuckDBPyConnection:
        """Run an inline statement with positional `parameters`. Longer SQL belongs in a script."""
        timeouts.register_connection(self.connection)
        return self.connection.execute(statement, parameters)

    def _parse_statements(self, sql: str) -> list[duckdb.Statement]:
        if not (statements := _get_cached_statements(sql)):
            statements[:] = self.connection.extract_statements(sql)
        return statements

    def fetch_scalar(self, query: str, *parameters: object) -> Any:
        """Return the first value of an inline query's first row, or None if it has no rows."""
        return next((row[0] for row in self.execute_sql(query, *parameters).fetchall()), None)

    def run_script(
        self, script: str, identifiers: Mapping[str, str] | None = None, /, **parameters: object
    ) -> duckdb.DuckDBPyConnection:
        """Run a script section or a definition, by its name in `sql_loader.read_sql`.

        `identifiers` replace its `${name}` placeholders, and `parameters` are bound to `$name`.
        """
        for statement in self._parse_statements(sql_loader.render_sql(script, **identifiers or {})):
            bound_parameters = {name: parameters[name] for name in statement.named_parameters}
            timeouts.register_connection(self.connection)
            self.connection.execute(statement, bound_parameters)
        return self.connection

    def fetch_rows(
        self, script: str, identifiers: Mapping[str, str] | None = None, /, **parameters: object
    ) -> list[Record]:
        return fetch_records(self.run_script(script, identifiers, **parameters))

    def fetch_row(
        self, script: str, identifiers: Mapping[str, str] | None = None, /, **parameters: object
    ) -> Record:
        """Return the first row of a script's result, or an empty dict if it has no rows."""
        return next(iter(self.fetch_rows(script, identifiers, **parameters)), {})

    def create_temp_table(self, table: str, query: str) -> None:
        """Create or replace the temporary `table` with the rows of an inline `query`."""
        self.execute_sql(f"CREATE OR REPLACE TEMP TABLE {table} AS {query}")

    def drop_tables(self, *tables: str) -> None:
        """Drop temporary tables, and free their memory and spilled blocks immediately."""
        for table in tables:
            if self._in_transaction:
                self._drop_columns(table)
            self.execute_sql(f"DROP TABLE {table}")

    def _drop_columns(self, table: str) -> None:
        """Free the storage of a large `table` within a transaction.

        DuckDB frees a dropped column immediately, but a dropped table only at the commit.
        """
        result = self.execute_sql(f"FROM {table} LIMIT 1 OFFSET {_MAX_SMALL_TABLE_ROWS}")
        (kept_column, kept_type), *other_columns = (
            (quote_identifier(column[0]), str(column[1])) for column in result.description
        )
        if result.fetchall():
            for column, _ in other_columns:
                self.execute_sql(f"ALTER TABLE {table} DROP {column}")
            # One column must remain. Narrowing it costs a scan, which an INTEGER is not worth.
            if kept_type != "INTEGER":
                self.execute_sql(
                    f"ALTER TABLE {table} ALTER {kept_column} TYPE BOOLEAN USING FALSE"
                )

    def copy_relation(
        self, relation: str, target_db: "Database", target_table: str, replace_rows: bool = False
    ) -> None:
        """Copy `relation` to any other connection, through a Parquet file.

        `target_table` is created as a temporary table. With `replace_rows`, it must already
        exist, and its rows are replaced.
        """
        file = self.file if self.file.resolved_path else target_db.file
        with temp_directories.create_for_file(file) as directory:
            parquet_path = str(directory / "rows.parquet")
            self.connection.table(relation).write_parquet(parquet_path)
            statement = f"CREATE OR REPLACE TEMP TABLE {target_table} AS"
            if replace_rows:
                target_db.execute_sql(f"DELETE FROM {target_table}")
                statement = f"INSERT INTO {target_table} BY NAME"
            target_db.execute_sql(
                f"{statement} FROM read_parquet(?, hive_partitioning = FALSE)", parquet_path
            )

    @contextmanager
    def open_autocommit_connection(
        self, input_tables: Sequence[str], output_tables: Sequence[str]
    ) -> Iterator["Database"]:
        """Yield a connection outside any transaction, where dropping a table frees all of it.

        The temporary tables in `input_tables` are moved to it, and those in `output_tables` are
        copied back on exit.
        """
        if not self._in_transaction:
            yield self
            return
        with closing(Database(self.file)) as autocommit_db:
            for table in input_tables:
                self.copy_relation(table, autocommit_db, table)
                self.drop_tables(table)
            yield autocommit_db
            for table in output_tables:
                autocommit_db.copy_relation(table, self, table)

    def list_tables(self) -> list[tuple[str, str]]:
        """Return the name and the schema of each table in the file."""
        query = "SELECT table_name, schema_name FROM duckdb_tables() WHERE database_name = ?"
        return self.execute_sql(query, self.file.name).fetchall()

    def get_item_columns(self) -> dict[str, str]:
        """Return the type of each column of `items`, by column name."""
        return dict(
            self.execute_sql("SELECT name, type FROM pragma_table_info('main.items')").fetchall()
        )

    def get_cached(self, key: str, compute_value: Callable[[], Value]) -> Value:
        """Return `compute_value()`, cached under `key` for all snapshots between two writes.

        The value must depend only on data that is changed through `begin_write_transaction`.
        """
        if self._cache is None:
            return compute_value()
        if key not in self._cache:
            self._cache[key] = compute_value()
        return cast(Value, self._cache[key])

    @contextmanager
    def begin_write_transaction(self) -> Iterator[None]:
        """Commit the block's writes atomically. A nested call joins the outer transaction."""
        if self.read_only:
            raise RecsqlError(f"{self.path} is open read-only, so it cannot be changed.")
        if self._in_write_transaction:
            yield
            return
        with self.file.write_lock:
            try:
                self._in_write_transaction, self.file.cache = True, None
                with self.begin_transaction():
                    yield
                self.file.is_unmodified = False
                if self.file.resolved_path:  # the commit may have created the WAL
                    durability.sync_path(self.file.resolved_path.parent)
            finally:
                self._in_write_transaction, self.file.cache = False, {}

    @contextmanager
    def begin_snapshot(self) -> Iterator[None]:
        """Isolate the block from other threads' later commits, and roll back on exit."""
        with self.file.acquire_shared_lock():
            if self.read_only:
                yield
                return
            try:
                shared_cache = self.file.cache
                self._start_transaction()
                self.execute_sql("FROM _recsql.build LIMIT 0")  # DuckDB's snapshot starts at a read
                # The shared cache matches the snapshot only if no write overlapped its start.
                is_cache_valid = shared_cache is not None and shared_cache is self.file.cache
                self._cache = shared_cache if is_cache_valid else {}
                yield
            finally:
                self._cache = None
                self.roll_back()

    @contextmanager
    def begin_transaction(self) -> Iterator[None]:
        """Run the block in a transaction that takes no lock, and commit it on exit.

        The block may write to temporary tables and attached databases. Writes to the file itself
        need `begin_write_transaction`.
        """
        try:
            self._start_transaction()
            yield
            self.connection.commit()
            self._in_transaction = False
        except BaseException:
            self.roll_back()
            raise

    def _start_transaction(self) -> None:
        self.connection.begin()
        self._in_transaction = True

    def roll_back(self) -> bool:
        """Roll back the transaction. Return False if none is open, as after a failed commit."""
        self._in_transaction = False
        with suppress(duckdb.Error):
            self.connection.rollback()
            return True
        return False

    def close(self) -> None:
        self._finalizer()
