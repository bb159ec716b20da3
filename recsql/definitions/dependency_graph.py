"""Orders the SQL definitions by their references to each other."""

import re
from collections.abc import Mapping
from graphlib import TopologicalSorter

_HEADER_PATTERN = re.compile(
    r"CREATE OR REPLACE (?P<kind>MACRO|VIEW|TABLE) (?P<name>[\w.]+)"
    r"(?:\s*\((?P<parameters>[^;]*?)\))?(?: AS(?: TABLE)?\b|;)"
)
_COMMENT_PATTERN = re.compile(r"^ *--.*", re.MULTILINE)
_PRIVATE_NAME_PATTERN = re.compile(r"_recsql\.\w+")


def parse_header(sql: str) -> re.Match[str]:
    """Match a definition's CREATE clause, with the groups `kind`, `name` and `parameters`."""
    if header := _HEADER_PATTERN.search(sql):
        return header
    raise ValueError(f"Expected CREATE OR REPLACE MACRO, VIEW or TABLE in: {sql[:80]}")


def get_definition_name(sql: str) -> str:
    return parse_header(sql)["name"]


def find_references(sql: str) -> frozenset[str]:
    """Return the `_recsql` relations and macros that a definition uses or passes by name.

    All are schema-qualified, so a regex finds them. A SQL parser would slow down every load.
    """
    return frozenset(_PRIVATE_NAME_PATTERN.findall(_COMMENT_PATTERN.sub("", sql))) - {
        get_definition_name(sql)
    }


def sort_topologically(sql_by_file: Mapping[str, str]) -> list[str]:
    """Return the keys of `sql_by_file`, with each file after the files that it references."""
    file_by_definition = {get_definition_name(sql): file for file, sql in sql_by_file.items()}
    dependencies = {
        file: sorted(file_by_definition[name] for name in find_references(sql))
        for file, sql in sql_by_file.items()
    }
    return list(TopologicalSorter(dependencies).static_order())
