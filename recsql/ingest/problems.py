"""The messages for the problems that sql/base/ingest/validate_rows.sql finds."""

from collections.abc import Sequence

# Rows with these problems are skipped and counted. They are errors only if no other row is left.
SKIP_REASONS = {
    "empty": "with an empty rating",
    "guest": "with no user",
    "declined": "whose quantity or label shows no interest",
}
_MESSAGES = {
    "empty": "the rating is missing from {value!r}, or is not a finite number",
    "guest": "the user id is missing from {value!r}",
    "declined": "the quantity or the label in {value!r} shows no interest",
    "broken": "{value!r} has a misplaced quote, or is not a record",
    "width": "{value!r} does not have the {width} columns of the other rows",
    "total": "{value!r} holds a total or an average, which is not a rating",
    "user": "the user id is missing from {value!r}",
    "item": "the item id is missing from {value!r}",
    "error": "{value!r} has a spreadsheet error in place of an id",
    "rounded": "{value!r} has an id that a spreadsheet or a floating-point column has rounded; "
    "export the ids as text",
    "lines": "an id contains a line break in {value!r}",
    "rating": "the rating {value!r} is not a finite number",
    "huge": "the rating {value} exceeds the maximum magnitude, 1e15",
    "thousands": "the rating {value!r} may hold a decimal mark or a thousands separator",
    "scale": "the rating {value} is outside the scale {scale[0]:g} to {scale[1]:g}",
    "time": "the time {value!r} is not a date or a Unix time that recsql can read",
    "date_order": "the time in {value!r} could have its day or its month first; write YYYY-MM-DD",
    "year": "the time {value!r} is only a year or a month; give whole dates, or {omit_times_hint}",
    "future": "the time {value!r} is more than two days in the future",
}
_MAX_VALUE_LENGTH = 100


def describe_problem(
    problem: str,
    value: str,
    *,
    omit_times_hint: str,
    are_events: bool = False,
    scale: Sequence[float] | None = None,
    width: int = 0,
) -> str:
    """Return the clause for `problem`. `omit_times_hint` says how the caller can omit the times."""
    template = _MESSAGES[problem].replace("rating", "quantity" if are_events else "rating")
    if len(value) > _MAX_VALUE_LENGTH:
        value = f"{value[:_MAX_VALUE_LENGTH]}..."
    return template.format(value=value, width=width, scale=scale, omit_times_hint=omit_times_hint)
