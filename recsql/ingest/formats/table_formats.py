"""Rejects Delta, Iceberg and Hudi tables, whose directories also hold deleted and outdated rows."""

from collections.abc import Callable, Iterable

from recsql.errors import RecsqlError

# For each format: a glob pattern that matches in a table's root directory, and a Python
# expression that gives the table's current rows.
_TABLE_FORMATS = {
    "a Delta": ("_delta_log", "polars.scan_delta(path)"),
    "an Iceberg": ("metadata/[v0-9]*.metadata.json*", "polars.scan_iceberg(metadata_file)"),
    "a Hudi": (".hoodie", "spark.read.format('hudi').load(path).toArrow()"),
}


def validate_plain_files(file_paths: Iterable[str], has_match: Callable[[str, str], bool]) -> None:
    """Raise if any ancestor directory of any of the files is the root of a table.

    `file_paths` are absolute paths or URIs, with forward slashes. `has_match(directory, pattern)`
    returns whether the glob `pattern` matches anything in the literal `directory`.
    """
    visited = set()
    for path in file_paths:
        while (path := path.rpartition("/")[0]).strip("/") and path not in visited:
            if path.rstrip("/").endswith(":"):  # only the URI scheme or the drive remains
                break
            visited.add(path)
            for name, (pattern, example) in _TABLE_FORMATS.items():
                if has_match(path, pattern):
                    raise RecsqlError(
                        f"{path} is {name} table, whose files include deleted and outdated rows. "
                        f"Read its current rows with a reader for that format, such as {example}, "
                        "and pass that data frame to recsql or write it to plain Parquet."
                    )
