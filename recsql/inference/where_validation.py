"""Checks the SQL that `--where` brings."""

import itertools
import re
from typing import TYPE_CHECKING

from recsql.errors import UsageError
from recsql.storage import timeouts
from recsql.storage.database import Database

if TYPE_CHECKING:
    from sqlglot import exp

# DuckDB cannot be interrupted within one function, nor while it plans. So under a time limit a
# condition has only parts whose work is bounded by the size of their input.
BOUNDED_FUNCTIONS = (
    *("lower", "upper", "trim", "strip_accents", "left", "right", "substring", "substr"),
    *("length", "len", "contains", "starts_with", "ends_with", "regexp_matches"),
    *("list_contains", "list_has_any", "list_has_all", "coalesce", "cast", "try_cast"),
    *("abs", "round", "floor", "ceil", "greatest", "least"),
    *("now", "year", "month", "day", "extract", "date_part", "date_diff"),
)
_WORDS_BEFORE_BRACKETS = {"and", "or", "not", "in", "between", "is", "from"}
_LONGEST, _DEEPEST, _MOST_WILDCARDS = 4000, 6, 3


def validate_condition(db: Database, where: str) -> str:
    """The condition as sqlglot understood it, so that what runs is what was checked."""
    import sqlglot
    from sqlglot import TokenType, exp

    try:
        if timeouts.has_timeout():
            _refuse_a_large_text(where)
        parsed = sqlglot.parse(where, read="duckdb", error_level=sqlglot.ErrorLevel.RAISE)
        condition = parsed[0].sql(dialect="duckdb", comments=False) if parsed[0] else ""
        tokens = itertools.pairwise(sqlglot.tokenize(condition, read="duckdb"))
    except UsageError:
        raise
    except Exception:  # sqlglot lets all kinds of error out, on text that is not SQL
        parsed = []
    if len(parsed) != 1 or not isinstance(tree := parsed[0], exp.Condition):
        raise UsageError(f"--where takes one SQL expression, such as year > 1990, not {where!r}.")
    if tree.find(exp.Query, exp.Table, exp.From, exp.Command, exp.Placeholder, exp.Parameter):
        raise UsageError("--where can use only the items' own columns, with no subquery.")

    words = {name.text.lower() for name, after in tokens if after.token_type == TokenType.L_PAREN}
    called = sorted(word for word in words - _WORDS_BEFORE_BRACKETS if re.search(r"\w", word))
    if timeouts.has_timeout():
        _refuse_what_may_not_stop(tree, where, called)
    if called and (unsafe := db.fetch_row("inference/filters:unsafe_functions", names=called)):
        raise UsageError(f"--where cannot call {unsafe['name']}.")
    return condition


def _refuse_a_large_text(where: str) -> None:
    import sqlglot

    if len(where) <= _LONGEST:
        marks = (token.token_type.name for token in sqlglot.tokenize(where, read="duckdb"))
        steps = (mark.startswith("L_") - mark.startswith("R_") for mark in marks)
        if max(itertools.accumulate(steps), default=0) <= _DEEPEST:
            return
    raise UsageError(
        f"Under a time limit, --where takes {_LONGEST:,} characters and brackets {_DEEPEST} deep."
    )


def _refuse_what_may_not_stop(tree: "exp.Expr", where: str, called: list[str]) -> None:
    from sqlglot import exp

    # sqlglot writes some of the quick functions by another of their names.
    if {*called} - {*BOUNDED_FUNCTIONS, "array_contains", "array_length", "regexp_full_match"}:
        raise UsageError(f"Under a time limit, --where calls only {', '.join(BOUNDED_FUNCTIONS)}.")
    if tree.find(exp.Case, exp.If, exp.Lambda, exp.Comprehension, exp.DPipe, exp.Glob) or any(
        test.find_ancestor(exp.Predicate) for test in tree.find_all(exp.Predicate)
    ):
        raise UsageError(
            "Under a time limit, --where takes simple comparisons, joined by AND, OR and NOT, "
            f"and not {where!r}."
        )
    for like in tree.find_all(exp.Like, exp.ILike):
        pattern = like.expression
        is_plain = pattern.is_string and pattern.name.count("%") <= _MOST_WILDCARDS
        if not is_plain or like.this.find(exp.Literal):
            raise UsageError(
                f"Under a time limit, LIKE takes a column and text with up to {_MOST_WILDCARDS} %."
            )
