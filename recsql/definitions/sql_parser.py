"""Parses a SQL definition with sqlglot."""

import re
from dataclasses import dataclass
from functools import cache

import sqlglot
from sqlglot import exp

from recsql.definitions import dependency_graph


@dataclass(frozen=True)
class Definition:
    """The table, view or macro that one SQL file creates."""

    kind: str
    name: str
    parameters: tuple[str, ...]
    body: exp.Expr | None


def get_private_name(node: exp.Expr) -> str | None:
    """Return `_recsql.NAME` if `node` is a relation or a macro call in that schema, else None."""
    if isinstance(node, exp.Table) and node.db == "_recsql":
        return f"_recsql.{node.this.name}"
    if isinstance(node, exp.Dot) and node.this.name == "_recsql":
        return f"_recsql.{node.expression.name}"
    return None


@cache
def parse_definition(sql: str) -> Definition:
    # sqlglot does not parse a macro's header, so it is given only the body.
    header = dependency_graph.parse_header(sql)
    body = "" if header[0].endswith(";") else re.split(r";$", sql[header.end() :], flags=re.M)[0]
    parameters = re.findall(r"(?:^|,)\s*(\w+)", header["parameters"] or "")
    parsed_body = sqlglot.parse_one(body, read="duckdb") if body else None
    return Definition(header["kind"], header["name"], tuple(parameters), parsed_body)
