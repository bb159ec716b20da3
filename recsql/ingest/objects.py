"""Stages rows that arrive as objects or arguments. They pass the same validation as a file's."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import TypeAlias

from recsql.errors import RecsqlError, UsageError, validate_choice
from recsql.ingest import problems
from recsql.ingest.formats.documents import format_cell
from recsql.registry import settings
from recsql.storage.database import Database

Row: TypeAlias = Mapping[str, object]

COLUMNS = {
    "ratings": ("user_id", "item_id", "rating", "rated_at"),
    "events": ("user_id", "item_id", "event", "quantity", "occurred_at", "order_id"),
    "items": ("item_id", "title"),
}
_STAGED_NAMES = {"quantity": "rating", "rated_at": "time", "occurred_at": "time"}
_DEFAULT_VALUES = {
    ("event", ""),
    ("event", "purchase"),
    ("rating", ""),
    ("rating", "1"),
    ("order_id", ""),
}
_ISO_TIME = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d:\d\d(\.\d+)?Z?)?")
_UNSTORABLE_CHARACTER = re.compile(r"[\0\r\n\x1d-\x1f\ud800-\udfff]")


def require_objects(batch: object, table: str) -> Sequence[Row]:
    if not isinstance(batch, list | tuple) or not all(isinstance(row, Mapping) for row in batch):
        raise UsageError(f"Pass an array of objects with the columns {', '.join(COLUMNS[table])}.")
    return batch


def clear_staged(db: Database, are_events: bool) -> None:
    db.run_script("ingest/staging:create_staged")
    if are_events:
        db.run_script("ingest/staging:add_event_columns")


def stage_batches(
    db: Database,
    table: str,
    batches: Mapping[int, object],
    scale: Sequence[float] | None = None,
) -> dict[int, RecsqlError]:
    """Add the rows of `batches`, keyed by source index, to `_staged`.

    Returns the error of each batch that has a bad row. No row of such a batch is staged.
    """
    errors: dict[int, RecsqlError] = {}
    rows: list[Row] = []
    for source, batch in batches.items():
        try:
            rows += list(_convert_to_text(require_objects(batch, table), table, source))
        except UsageError as error:
            errors[source] = error
    for source, line, message in _stage_text_rows(db, rows, table == "events", scale):
        errors[source] = RecsqlError(f"Row {line}: {message}")
    return errors


def stage_row(db: Database, table: str, row: Row) -> None:
    """Replace the content of `_staged` with `row`. Raises RecsqlError if the row is invalid."""
    clear_staged(db, table == "events")
    text_row = _convert_row(row) | {"source": 0, "line": 1}
    for _, _, message in _stage_text_rows(db, [text_row], table == "events", None):
        raise RecsqlError(message)


def parse_ratings(db: Database, ratings: Sequence[object], config: settings.Config) -> list[float]:
    """Parse `ratings`, which were passed as arguments. Raises for the first invalid one."""
    scale = None if settings.is_implicit(config) else config["scale"]
    texts = [str(rating).strip() for rating in ratings]
    rows = db.run_script("ingest/objects:parse_ratings", texts=texts, scale=scale).fetchall()
    for text, (rating, problem) in zip(texts, rows, strict=True):
        if problem:
            raise RecsqlError(_format_message(problem.replace("empty", "rating"), text, scale))
        if settings.is_implicit(config) and rating != 1:
            raise RecsqlError(
                f"This file holds implicit feedback, where every rating is 1, not {rating:g}."
            )
    return [rating for rating, _ in rows]


def _format_message(
    problem: str, value: str, scale: Sequence[float] | None, are_events: bool = False
) -> str:
    clause = problems.describe_problem(
        problem, value, omit_times_hint="no time", are_events=are_events, scale=scale
    )
    return f"{clause[0].upper()}{clause[1:]}."


def _convert_row(row: Row) -> dict[str, object]:
    texts = {
        _STAGED_NAMES.get(name, name): format_cell(value).strip() for name, value in row.items()
    }
    return {"user_id": "", "item_id": "", "rating": "", **texts, "time": texts.get("time") or None}


def _convert_to_text(rows: Sequence[Row], table: str, source: int) -> Iterator[Row]:
    timed_rows = set()
    for line, row in enumerate(rows, 1):
        try:
            for name, value in row.items():
                validate_choice("column", name, COLUMNS[table])
                if isinstance(value, bool | list | dict) or _UNSTORABLE_CHARACTER.search(
                    str(value)
                ):
                    raise UsageError(f"{name} takes a number or one line of text.")
        except UsageError as error:
            raise UsageError(f"Row {line}: {error}") from None
        text_row = _convert_row(row)
        if table == "events" and text_row.get("time"):
            # A timed event that is sent twice is a retry, not a second line of its order.
            if (identity := frozenset(text_row.items() - _DEFAULT_VALUES)) in timed_rows:
                continue
            timed_rows.add(identity)
        yield text_row | {"source": source, "line": line}


def _stage_text_rows(
    db: Database, rows: Sequence[Row], are_events: bool, scale: Sequence[float] | None
) -> list[tuple[int, int, str]]:
    """Stage the valid sources. Returns (source, line, message) for each rejected source."""
    if not rows:
        return []
    has_only_iso_times = all(_ISO_TIME.fullmatch(str(row["time"])) for row in rows if row["time"])
    db.run_script(
        "ingest/objects:insert_rows",
        {"event_columns": ", event, order_id" if are_events else ""},
        rows=json.dumps(rows),  # one JSON string binds many times faster than a list
        are_events=are_events,
        parser="iso_times" if has_only_iso_times else "any_times",
        scale=scale,
    )
    bad_rows = db.fetch_rows("ingest/objects:find_bad_rows")
    if bad_rows:
        rejected_sources = [row["source"] for row in bad_rows if row["is_rejected"]]
        db.run_script("ingest/objects:delete_bad_rows", rejected_sources=rejected_sources)
    for side in ("user", "item"):
        for source in {row["source"] for row in rows if ".0" in str(row.get(f"{side}_id"))}:
            db.run_script(
                "ingest/staging:normalize_whole_ids",
                {"relation": "_staged", "side": side},
                source_index=source,
            )
    return [
        (
            row["source"],
            row["line"],
            _format_message(row["problem"], row["value"], scale, are_events),
        )
        for row in bad_rows
        if row["is_rejected"]
    ]
