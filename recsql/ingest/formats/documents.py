"""Reads JSON, JSON Lines and xlsx into cells."""

import json
import re
import warnings
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from recsql.errors import RecsqlError
from recsql.ingest import cells, limits
from recsql.ingest.cells import EXPLICIT_NULL, MALFORMED_MARKER, SourceMetadata
from recsql.ingest.ids import format_value
from recsql.messages import log_warning
from recsql.storage.database import Database

# Numbers are kept as text, so that no id loses a digit.
_DECODER = json.JSONDecoder(
    parse_int=str, parse_float=lambda text: text.removesuffix(".0"), parse_constant=str
)
_UNSTORABLE = re.compile(r"[\x1d-\x1f\ud800-\udfff]")
# Control characters other than tab and line ends, and the bytes that are not valid UTF-8.
_BINARY = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\udc80-\udcff]")
_MAX_FLATTENED_KEY_LENGTH = 256  # flattening copies the key once for each nested key


def format_cell(value: Any) -> str:
    if isinstance(value, str):
        # The code point follows the replacement character, so that distinct ids stay distinct.
        return _UNSTORABLE.sub(lambda match: f"\ufffd{ord(match[0]):04x}", value)
    if isinstance(value, bytes | bytearray | memoryview):
        return _format_blob(bytes(value))
    limits.check_nesting("A cell", value)
    if _is_list(value):
        if not len(value) or any(isinstance(element, dict) for element in value):
            return "|".join(map(format_cell, value))
        return json.dumps(
            [" ".join(format_cell(word).split()) for word in _flatten_list(value)],
            ensure_ascii=False,
        )
    return format_cell(format_value(value))


def _format_blob(value: bytes) -> str:
    """Return `value` decoded if it is text, else in hexadecimal, as the macro in cells.sql does."""
    text = value.decode(errors="surrogateescape")
    return f"0x{value.hex()}" if text.isspace() or _BINARY.search(text) else text


def _is_list(value: object) -> bool:
    return isinstance(value, list | tuple | set) or getattr(value, "ndim", 0) > 0


def _flatten_list(values: Any) -> list[Any]:
    return [
        leaf for value in values for leaf in (_flatten_list(value) if _is_list(value) else [value])
    ]


def read_json(db: Database, text: str, name: str) -> SourceMetadata:
    column_indexes: dict[str, int] = {}

    def generate_rows() -> Iterator[list[str]]:
        object_count = value_count = 0
        for number, record in enumerate(records, 1):
            limits.check_nesting(f"{name}, {row_noun} {number}", record)
            if isinstance(record, dict):
                values = _flatten_record(record)
                for key in values:
                    column_indexes.setdefault(key, len(column_indexes))
                object_count, value_count = object_count + 1, value_count + len(values)
                limits.check_column_count(name, len(column_indexes))
                limits.check_density(name, object_count, len(column_indexes), value_count)
                row = [""] * len(column_indexes)
                for key, value in values.items():
                    row[column_indexes[key]] = format_cell(value) or EXPLICIT_NULL
                yield row
            elif isinstance(record, list):
                yield [format_cell(value) for value in record]
            else:
                yield [MALFORMED_MARKER + format_cell(record)]

    try:
        row_noun, records = _parse_json_records(text, name)
        cells.add_text_rows(db, name, cells.join_rows(generate_rows()))
    except RecursionError:
        raise limits.make_nesting_error(name) from None
    return SourceMetadata(
        name,
        row_noun,
        [*map(format_cell, column_indexes)] or None,
        has_optional_keys=bool(column_indexes),
    )


def _flatten_record(record: dict[str, Any]) -> dict[str, Any]:
    """Flatten one level of nesting: {"user": {"id": 1}} becomes {"user_id": 1}."""
    flattened: dict[str, Any] = {}
    for key, value in record.items():
        if isinstance(value, dict) and value and len(key) <= _MAX_FLATTENED_KEY_LENGTH:
            flattened |= {f"{key}_{name}": nested_value for name, nested_value in value.items()}
        else:
            flattened[key] = value
    return flattened


def _parse_json_records(text: str, name: str) -> tuple[str, Iterator[Any]]:
    """Return the noun for a record in messages ("line" or "record"), and the records."""
    try:
        document = _DECODER.decode(text)
    except json.JSONDecodeError as error:
        if error.msg != "Extra data":
            raise RecsqlError(f"{name}, line {error.lineno}: invalid JSON ({error.msg}).") from None
        return "line", map(_parse_json_line, text.split("\n"))
    if isinstance(document, list):
        return "record", iter(document)
    values = document.values()
    tables = [v for v in values if isinstance(v, list) and v and isinstance(v[0], dict)]
    if len(tables) == 1:
        return "record", iter(tables[0])
    if all(isinstance(value, dict | list) for value in values):
        raise RecsqlError(
            f"{name} is not an array of records. From pandas, write it with orient='records'."
        )
    return "line", iter([document])


def _parse_json_line(line: str) -> object:
    try:
        return _DECODER.decode(line) if line.strip() else []
    except json.JSONDecodeError:
        return line


def read_workbook(db: Database, path: Path, name: str) -> SourceMetadata:
    cells.add_text_rows(db, name, cells.join_rows(_iterate_workbook_rows(path, name)))
    return SourceMetadata(name, "row")


def _format_workbook_cell(cell: Any) -> str:
    """Return a cell as text, with the zero padding of its format: 7 in the format 000 is '007'."""
    text, number_format = format_cell(cell.value), cell.number_format or ""
    return (
        text.zfill(len(number_format)) if text.isdecimal() and set(number_format) == {"0"} else text
    )


def _iterate_workbook_rows(path: Path, name: str) -> Iterator[list[str]]:
    """Yield the rows of the first visible, non-empty sheet."""
    import openpyxl

    try:
        with (
            path.open("rb") as file,
            warnings.catch_warnings(action="ignore"),
            closing(openpyxl.load_workbook(file, read_only=True, data_only=True)) as workbook,
        ):
            visible_sheets: list[Any] = [
                s for s in workbook.worksheets if s.sheet_state == "visible"
            ]
            for sheet in visible_sheets:
                sheet.reset_dimensions()  # some programs write dimensions that are too small
            nonempty_sheets = [sheet for sheet in visible_sheets if any(map(any, sheet.values))]
            if len(nonempty_sheets) > 1:
                log_warning(
                    f"{name} has several sheets; reading only {nonempty_sheets[0].title!r}."
                )
            for row in nonempty_sheets[0].iter_rows() if nonempty_sheets else ():
                yield [_format_workbook_cell(cell) for cell in row]
    except Exception as error:  # openpyxl propagates any error of its zip and XML readers
        raise RecsqlError(f"{name} is not an xlsx workbook that can be read ({error}).") from error
