"""Loads the SQL files that ship with recsql. sql/README.md describes their layout."""

import glob
import hashlib
import os
import re
from collections.abc import Collection
from functools import cache
from pathlib import Path

_PACKAGE_DIRECTORY = Path(__file__).parent.parent
# The SQL is inside the package in a wheel, and beside the package in a checkout.
_ROOT_DIRECTORY = (
    _PACKAGE_DIRECTORY if (_PACKAGE_DIRECTORY / "sql").is_dir() else _PACKAGE_DIRECTORY.parent
)
SQL_DIRECTORY = _ROOT_DIRECTORY / "sql"
MIGRATIONS_DIRECTORY = _ROOT_DIRECTORY / "migrations"

# The directories of definitions. Each may depend only on the earlier ones.
LAYERS = ("base", "models", "predictors", "rankers", "inference", "public")
# Pairs of alternative directories. A database uses one directory of each pair.
VARIANTS = ("of_ratings", "of_events", "stored", "live", "clustered", "unclustered")

_FRAGMENTS_DIRECTORY = "public/fragments"
# A directory of this name holds the steps that fit the model beside it, and no definitions.
_FIT_DIRECTORY = "fit"
_PLACEHOLDER_PATTERN = re.compile(r"\$\{(\w+)\}")
_SECTION_PATTERN = re.compile(r"^-- name: (\w+)\n", re.MULTILINE)


@cache
def read_sql(name: str) -> str:
    """Return the SQL of a definition, `directory/file`, or a section, `directory/file:section`.

    In a definition, each placeholder that names a file in public/fragments/ is expanded.
    """
    file, _, section = name.partition(":")
    if section:
        return read_sections(file)[section]
    return _PLACEHOLDER_PATTERN.sub(
        _expand_fragment, (SQL_DIRECTORY / f"{file}.sql").read_text(encoding="utf-8")
    )


@cache
def read_sections(file: str) -> dict[str, str]:
    """Return the SQL of each `-- name:` section of a file in scripts/ or in a fit directory."""
    directory = SQL_DIRECTORY if f"/{_FIT_DIRECTORY}/" in file else SQL_DIRECTORY / "scripts"
    _, *parts = _SECTION_PATTERN.split((directory / f"{file}.sql").read_text(encoding="utf-8"))
    return dict(zip(parts[::2], parts[1::2], strict=True))


def _expand_fragment(placeholder: re.Match[str]) -> str:
    name = f"{_FRAGMENTS_DIRECTORY}/{placeholder[1]}"
    return (
        f"\n{read_sql(name)}"
        if name in _list_files_recursively(_FRAGMENTS_DIRECTORY)
        else placeholder[0]
    )


def render_sql(name: str, /, **identifiers: str) -> str:
    """Return the SQL with each `${key}` replaced, unescaped. Never pass unvalidated user input."""
    return _PLACEHOLDER_PATTERN.sub(lambda placeholder: identifiers[placeholder[1]], read_sql(name))


def find_placeholders(name: str) -> set[str]:
    return set(_PLACEHOLDER_PATTERN.findall(read_sql(name)))


@cache
def _list_files_recursively(directory: str) -> list[str]:
    # This runs at the start of every command, and pathlib's glob is several times slower.
    names = glob.glob(f"{directory}/**/*.sql", root_dir=SQL_DIRECTORY, recursive=True)  # noqa: PTH207
    return sorted(name.removesuffix(".sql").replace(os.sep, "/") for name in names)


def list_files(directory: str) -> list[str]:
    return [
        name for name in _list_files_recursively(directory) if name.rpartition("/")[0] == directory
    ]


def list_definitions(variants: Collection[str] = VARIANTS) -> list[str]:
    """Return the names of all definitions in a database that uses `variants`."""
    excluded_directories = {*VARIANTS, Path(_FRAGMENTS_DIRECTORY).name, _FIT_DIRECTORY} - {
        *variants
    }
    names = (name for layer in LAYERS for name in _list_files_recursively(layer))
    return [name for name in names if name.split("/")[-2] not in excluded_directories]


@cache
def compute_sql_hash() -> str:
    """Hash the SQL that builds the derived schema. A file with a different hash is rebuilt."""
    files = (
        name
        for directory in (*LAYERS, "scripts/lifecycle", "scripts/models", "scripts/tracking")
        for name in _list_files_recursively(directory)
    )
    return hashlib.sha256(
        b"".join((SQL_DIRECTORY / f"{name}.sql").read_bytes() for name in files)
    ).hexdigest()
