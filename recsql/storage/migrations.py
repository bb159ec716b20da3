"""Migrates a file's persistent tables to this release's format version."""

import itertools
from pathlib import Path

import duckdb

from recsql.definitions import sql_loader
from recsql.errors import NotRecsqlError, RecsqlError
from recsql.messages import log_warning
from recsql.storage.database import Database

# The migration that creates each of the user's tables.
_MIGRATION_BY_TABLE = {
    "ratings": "0001_ratings.sql",
    "items": "0003_items.sql",
    "recommendations": "0004_recommendations.sql",
    "events": "0008_events.sql",
}
# The names in `main` that each format version reserves. An older file may already use them.
_RESERVED_NAMES_BY_VERSION = {7: ("recommendation_scores", "related_items"), 8: ("events",)}


def _list_migrations() -> list[Path]:
    return sorted(sql_loader.MIGRATIONS_DIRECTORY.glob("*.sql"))


def read_format_version(db: Database) -> int:
    """Return the file's format version. Raise if it is not a recsql file, or is too new."""
    try:
        version: int = db.fetch_scalar(
            "SELECT coalesce(max(version), 0) FROM _recsql_kept.migrations"
        )
    except (duckdb.CatalogException, duckdb.BinderException):
        raise NotRecsqlError(db.path) from None
    if version > len(_list_migrations()):
        raise RecsqlError(f"{db.path} was written by a newer recsql; upgrade recsql to open it.")
    return version


def is_current(db: Database) -> bool:
    return read_format_version(db) == len(_list_migrations())


def apply_migrations(db: Database, from_version: int) -> None:
    """Apply each migration after `from_version`, and record it in the same transaction."""
    for version, path in enumerate(_list_migrations()[from_version:], start=from_version + 1):
        with db.begin_write_transaction():
            for name in _RESERVED_NAMES_BY_VERSION.get(version, ()):
                rename_conflicting_relation(db, name)
            db.connection.execute(path.read_text(encoding="utf-8"))
            db.execute_sql("INSERT INTO _recsql_kept.migrations VALUES (?, ?)", version, path.stem)


def rename_conflicting_relation(db: Database, name: str) -> None:
    """If the user has a table or view called `name`, prefix it with `own_` and log a warning."""
    relation_types = _read_relation_types(db)
    if relation_type := relation_types.get(name):
        candidates = (f"{'own_' * prefix_count}{name}" for prefix_count in itertools.count(1))
        new_name = next(candidate for candidate in candidates if candidate not in relation_types)
        db.execute_sql(f"ALTER {relation_type} main.{name} RENAME TO {new_name}")
        log_warning(
            f"recsql needs the name `{name}`, so your {relation_type.lower()} is now `{new_name}`."
        )


def restore_tables(db: Database) -> None:
    """Recreate `items.title` and any dropped user table except `ratings`, without data."""
    for table in _MIGRATION_BY_TABLE.keys() - {"ratings", *_read_relation_types(db)}:
        create_table(db, table)
    if "title" not in map(str.lower, db.get_item_columns()):
        db.execute_sql("ALTER TABLE main.items ADD COLUMN title VARCHAR")


def create_table(db: Database, table: str) -> None:
    migration = (sql_loader.MIGRATIONS_DIRECTORY / _MIGRATION_BY_TABLE[table]).read_text("utf-8")
    for statement in db.connection.extract_statements(migration):
        if f"TABLE {table} " in statement.query:
            db.connection.execute(statement)


def _read_relation_types(db: Database) -> dict[str, str]:
    """Return "TABLE" or "VIEW" for each relation in `main`, by its lower-case name."""
    condition = "table_catalog = current_database() AND table_schema = 'main'"
    query = f"SELECT table_name, table_type FROM information_schema.tables WHERE {condition}"
    rows = db.execute_sql(query).fetchall()
    return {name.lower(): table_type.split()[-1] for name, table_type in rows}
