"""Detects a source's header, and maps its columns to fields."""

import itertools
import re
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from recsql.errors import RecsqlError
from recsql.ingest import column_names
from recsql.ingest.cells import MALFORMED_MARKER, SourceMetadata
from recsql.ingest.options import NO_TIME_COLUMN
from recsql.messages import format_option
from recsql.storage.database import Database

# For each field, the column name or number that the caller passed, or None to infer it.
RequestedColumns = Mapping[str, str | None]

_SAMPLE_ROWS = 200
_MAX_TITLE_ROWS = 20
_HEADERLESS_FIELD_ORDER = ("user", "item", "rating", "time")
_NUMBER = re.compile(r"[-+\u2212]?(\d[\d.,]*|[.,]\d+)(e[-+]?\d+)?|[-+]?(nan|inf|infinity)", re.I)


_TIME = re.compile(
    r"\d{4}[-/.]\d\d?[-/.]\d|\d\d?[-/.]\d\d?[-/.](\d\d){1,2}\b|(9\d{8}|1\d{9})(\d{3}|\.\d+)?$"
    r"|\d\d?[- ][A-Z][a-z]{2,8}[- ]\d\d|[A-Z][a-z]{2,8} \d\d?, \d{4}"
)


class Line(NamedTuple):
    number: int
    cells: list[str]

    @property
    def filled_count(self) -> int:
        return sum(map(bool, self.cells))

    @property
    def last_filled_column(self) -> int:
        """The 1-based number of the last non-empty cell, or 0."""
        return max((n for n, cell in enumerate(self.cells, 1) if cell), default=0)


@dataclass(frozen=True)
class TableLayout:
    """The first data line of a source, its header, and the range of cell counts of a valid row."""

    first_line: int
    header: list[str] | None
    min_width: int
    width: int


def sample_lines(db: Database, metadata: SourceMetadata) -> list[Line]:
    rows = db.execute_sql("FROM _cells ORDER BY line LIMIT ?", _SAMPLE_ROWS).fetchall()
    if not rows and not metadata.header:
        raise RecsqlError(f"{metadata.name} is empty.")
    return [Line(number, [cell.strip() for cell in cells]) for number, cells in rows]


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def is_time_column(lines: Sequence[Line], column: int) -> bool:
    values = [line.cells[column - 1] for line in lines if len(line.cells) >= column]
    return any(values) and all(map(_TIME.match, filter(None, values)))


def get_layout(metadata: SourceMetadata, lines: Sequence[Line], header: Line | None) -> TableLayout:
    if metadata.header:
        return TableLayout(0, [name.strip() for name in metadata.header], 0, len(metadata.header))
    if header:
        min_width = header.last_filled_column if metadata.separator else 0
        return TableLayout(header.number + 1, header.cells, min_width, len(header.cells))
    if not metadata.separator:
        return TableLayout(0, None, 0, max(len(line.cells) for line in lines))
    width = statistics.mode(
        [len(line.cells) for line in lines if line.filled_count > 1] or [len(lines[0].cells)]
    )
    return TableLayout(
        0, None, max(line.last_filled_column for line in lines if len(line.cells) == width), width
    )


def find_user_column(db: Database, metadata: SourceMetadata) -> tuple[TableLayout, int]:
    """Return the layout and the user column of a source, which may be a plain list of ids."""
    lines = sample_lines(db, metadata)
    if len(metadata.header or ()) > 1 or any(line.last_filled_column > 1 for line in lines):
        layout, numbers = find_columns(db, metadata, {"user": None})
        return layout, numbers["user"] or 1
    header = lines[0] if lines and looks_like_header(lines[0], lines[1:]) else None
    return TableLayout(header.number + 1 if header and not metadata.header else 0, None, 0, 1), 1


def find_columns(
    db: Database, metadata: SourceMetadata, requested_columns: RequestedColumns
) -> tuple[TableLayout, dict[str, int | None]]:
    """Return the layout of a long-format source, and the 1-based column number of each field."""
    lines = sample_lines(db, metadata)
    layout = detect_layout(metadata, lines, requested_columns)
    return layout, map_fields(metadata, layout, lines, requested_columns)


def detect_layout(
    metadata: SourceMetadata, lines: Sequence[Line], requested_columns: RequestedColumns
) -> TableLayout:
    return get_layout(
        metadata, lines, None if metadata.header else _find_header(lines, requested_columns)
    )


def map_fields(
    metadata: SourceMetadata,
    layout: TableLayout,
    lines: Sequence[Line],
    requested_columns: RequestedColumns,
) -> dict[str, int | None]:
    explicit_numbers = {
        field: find_named_column(metadata, layout, field, name)
        for field, name in requested_columns.items()
        if name and not (field == "time" and name in NO_TIME_COLUMN)
    }
    numbers: dict[str, int | None] = {}
    for field, name in requested_columns.items():
        if name:
            numbers[field] = explicit_numbers.get(field)
            continue
        candidates = [
            n
            for n in _find_candidate_columns(layout, field, lines)
            if n not in explicit_numbers.values()
        ]
        if len(candidates) > 1 or (not candidates and field != "time"):
            raise _make_mapping_error(metadata, layout, lines, field, requested_columns)
        numbers[field] = candidates[0] if candidates else None
    for first_field, second_field in itertools.combinations(explicit_numbers, 2):
        if (number := explicit_numbers[first_field]) == explicit_numbers[second_field]:
            raise RecsqlError(
                f"{metadata.name}: column {number} is assigned to both "
                f"{format_option(first_field)} and {format_option(second_field)}; "
                "pass another column for one of them."
            )
    if layout.header is None and numbers.get("time") == 4 and not requested_columns["time"]:
        _check_split_decimals(metadata, lines)
    return numbers


def find_named_column(metadata: SourceMetadata, layout: TableLayout, field: str, name: str) -> int:
    """Return the number of the column with the name or number `name`, for the option `field`."""
    header, name = layout.header or [], name.strip()
    exact_matches = [n for n, column in enumerate(header, 1) if column == name]
    normalized_matches = [
        n
        for n, column in enumerate(header, 1)
        if column_names.normalize_name(column) == column_names.normalize_name(name)
    ]
    if len(matches := exact_matches or normalized_matches) == 1:
        return matches[0]
    if name.isdecimal() and 1 <= float(name) <= layout.width:  # int() rejects over 4,300 digits
        return int(float(name))
    header_description = f"its columns are {format_cells(header)}" if header else "it has no header"
    raise RecsqlError(
        f"{metadata.name} has no single column {name!r} for {format_option(field)}: "
        f"{header_description}. Pass a name or a number from 1 to {layout.width}."
    )


def format_cells(cells: Sequence[str]) -> str:
    text = ", ".join(repr(cell.lstrip(MALFORMED_MARKER)[:40]) for cell in cells[:30])
    return text + (", ..." if len(cells) > 30 else "")


def _find_candidate_columns(layout: TableLayout, field: str, lines: Sequence[Line]) -> list[int]:
    if layout.header is not None:
        return column_names.find_matching_columns(field, layout.header)
    number = _HEADERLESS_FIELD_ORDER.index(field) + 1
    has_no_extra_columns = all(
        line.last_filled_column <= len(_HEADERLESS_FIELD_ORDER) or len(line.cells) > layout.width
        for line in lines
    )
    return [number] if has_no_extra_columns and number <= layout.width else []


def _find_header(lines: Sequence[Line], requested_columns: RequestedColumns) -> Line | None:
    """Return the first line that has column names, or None if a data row precedes it."""
    requested_names = {
        column_names.normalize_name(name)
        for name in requested_columns.values()
        if name and not name.isdecimal()
    }
    requested_names -= {*NO_TIME_COLUMN}
    leading_lines = lines[:_MAX_TITLE_ROWS]
    for line in leading_lines:
        if (
            len(line.cells) > 2
            and line.cells[1]
            and is_number(line.cells[2])
            and not requested_names
        ):
            break
        known_cells = [
            c
            for c in line.cells
            if c
            and (column_names.is_known_name(c) or column_names.normalize_name(c) in requested_names)
        ]
        if len(known_cells) >= 2:
            return line
    candidate = next((line for line in leading_lines if line.filled_count >= 2), None)
    if candidate is None:
        return None
    following_lines = [line for line in lines if line.number > candidate.number]
    is_numbered = any(name and name.isdecimal() for name in requested_columns.values())
    first_cell = candidate.cells[0]
    if (
        column_names.find_matching_columns("user", [first_cell])
        and not is_numbered
        and all(line.cells[0] != first_cell for line in following_lines)
    ):
        return candidate  # such as a wide-format header with numeric item ids
    expects_rating = "rating" in requested_columns
    return candidate if looks_like_header(candidate, following_lines, expects_rating) else None


def looks_like_header(
    candidate: Line, following_lines: Sequence[Line], expects_rating: bool = False
) -> bool:
    """Return whether `candidate` is a header, judged by its values: text above numbers."""
    if any(map(is_number, candidate.cells)):
        return False
    column_values = [
        {line.cells[n] for line in following_lines if n < len(line.cells)}
        for n in range(len(candidate.cells))
    ]
    filled_columns = [
        (cell, values - {""})
        for cell, values in zip(candidate.cells, column_values, strict=True)
        if cell
    ]
    if any(cell in values for cell, values in filled_columns):
        return False
    return (expects_rating and candidate.filled_count > 2) or any(
        column_names.is_known_name(cell) or (values and all(map(is_number, values)))
        for cell, values in filled_columns
    )


def _make_mapping_error(
    metadata: SourceMetadata,
    layout: TableLayout,
    lines: Sequence[Line],
    field: str,
    requested_columns: RequestedColumns,
) -> RecsqlError:
    line = layout.first_line - 1 if layout.header else lines[0].number
    location = metadata.name if metadata.header else metadata.format_location(line)
    if field == "rating" and column_names.find_matching_columns("tag", layout.header or []):
        return RecsqlError(
            f"{metadata.name} holds tags, not ratings; load it with {format_option('tags')}."
        )
    hint = ", ".join(map(format_option, requested_columns))
    if "rating" in requested_columns:
        hint += f", or pass {format_option('wide', True)} if each column is an item"
    if field == "rating":
        hint += f", or {format_option('implicit', True)} if there are no ratings"
    return RecsqlError(
        f"{location}: cannot tell which column is the {field} among "
        f"{format_cells(layout.header or lines[0].cells)}. Name or number them with {hint}."
    )


def _check_split_decimals(metadata: SourceMetadata, lines: Sequence[Line]) -> None:
    fourth_cells = {line.cells[3] for line in lines if len(line.cells) > 3}
    if (
        metadata.separator == ","
        and {"5", "50"} & fourth_cells
        and fourth_cells <= {"0", "00", "25", "5", "50", "75"}
    ):
        raise RecsqlError(
            f"{metadata.format_location(lines[0].number)}: {','.join(lines[0].cells)!r} "
            f"may end in a time or in a decimal comma. Pass {format_option('time', '4')}, "
            "or save the file with semicolons as delimiters."
        )
