"""Normalises the user and item ids that are passed as arguments."""

import sys
from collections.abc import Iterable
from decimal import Decimal
from numbers import Integral, Real
from typing import Any, TypeAlias

from recsql.errors import RecsqlError, UsageError

Id: TypeAlias = str | int


def format_value(value: Any) -> str:
    """Return `value` as cell text: 196.0 becomes '196', and None, NaN, NA and NaT become ''."""
    if isinstance(value, str):
        return value
    pandas = sys.modules.get("pandas")
    if value is None or (pandas and value is pandas.NA):
        return ""
    if isinstance(value, Real | Decimal) and not isinstance(value, Integral):
        number: Any = value
        if number != number:
            return ""
        if abs(number) != float("inf") and number == int(number):
            # As in format_id.sql, a float that may have been rounded keeps its exponent.
            is_rounded = isinstance(number, float) and abs(number) >= 2**53
            return f"{number:.16e}" if is_rounded else str(int(number))
    return "" if pandas and value is pandas.NaT else str(value)


def normalize_id(value: object) -> str:
    if isinstance(value, Iterable) and not isinstance(value, str):
        raise UsageError(f"Expected one id, not a {type(value).__name__}.")
    if not (text := format_value(value).strip()):
        raise RecsqlError("A user or item id is missing.")
    return text


def normalize_optional_id(value: object) -> str | None:
    return None if value is None else normalize_id(value)


def normalize_ids(ids: Id | Iterable[Id]) -> list[str]:
    """Return one id, or an iterable of ids, as a list of normalised ids."""
    id_values = ids if isinstance(ids, Iterable) and not isinstance(ids, str) else [ids]
    return [normalize_id(value) for value in id_values]
