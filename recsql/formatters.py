"""Prints rows as a table, CSV or JSON."""

import csv
import decimal
import itertools
import json
import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, TextIO

from recsql.ingest import formula_escape
from recsql.results import Rows, TableRows

# A table is laid out a page at a time, so that any number of rows streams in bounded memory.
_PAGE_ROWS = 100_000
_NUMBER_TYPES = (int, float, decimal.Decimal)
_CONTROL_ESCAPES = {code: f"\\x{code:02x}" for code in (*range(0x20), *range(0x7F, 0xA0))}
_CONTROL_ESCAPES |= {
    code: f"\\u{code:04x}" for code in (*range(0x202A, 0x202F), *range(0x2066, 0x206A))
}
_NON_WHITESPACE_CONTROL_ESCAPES = {
    code: escape for code, escape in _CONTROL_ESCAPES.items() if chr(code) not in "\t\n"
}


def escape_control_characters(text: str) -> str:
    """Escape the control characters except tab and newline, so that no terminal executes them."""
    return text.translate(_NON_WHITESPACE_CONTROL_ESCAPES)


def _is_number(value: object) -> bool:
    return isinstance(value, _NUMBER_TYPES) and not isinstance(value, bool)


def _format_text(value: object) -> str:
    """Return `str(value)`, or for a list of strings the form that `load` reads: Action|Comedy."""
    is_string_list = isinstance(value, list) and all(isinstance(element, str) for element in value)
    return "|".join(value) if is_string_list and isinstance(value, list) else str(value)


def _format_table_cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.4g}" if 0 < abs(value) < 0.001 else f"{value:.4f}"
    return "" if value is None else _format_text(value).translate(_CONTROL_ESCAPES)


def _format_table_column(name: str, values: Sequence[object]) -> list[str]:
    """Return a column's header, separator line and cells, padded to the same width."""
    from tabulate import tabulate

    cells = list(map(_format_table_cell, values))
    # Tabulate is slow, and most cells of a long column repeat.
    distinct_cells = list(dict.fromkeys(cells))
    align = ["right" if any(map(_is_number, values)) else "left"] if values else None
    # Borders keep the padding, which a plain format would trim from the end of each line.
    bordered_table = tabulate(
        zip(distinct_cells),
        [_format_table_cell(name)],
        "orgtbl",
        colalign=align,
        disable_numparse=True,
    )
    header, separator, *lines = (
        line[len("| ") : -len(" |")] for line in bordered_table.split("\n")
    )
    padded = dict(zip(distinct_cells, lines, strict=True))
    return [header, separator, *(padded[cell] for cell in cells)]


def _write_table(rows: Rows, stream: TextIO) -> None:
    row_iterator = iter(rows)
    page = list(itertools.islice(row_iterator, _PAGE_ROWS))
    while True:
        columns = [(name, [row[index] for row in page]) for index, name in enumerate(rows.columns)]
        # Omit the `title` column if it is empty, as it is without a catalogue.
        visible_columns = [
            (name, values) for name, values in columns if name != "title" or any(values)
        ]
        lines = zip(
            *itertools.starmap(_format_table_column, visible_columns or columns), strict=True
        )
        stream.writelines("  ".join(line).rstrip() + "\n" for line in lines)
        if not (page := list(itertools.islice(row_iterator, _PAGE_ROWS))):
            return
        print(file=stream)


def _format_csv_cell(value: object) -> object:
    if value is None or isinstance(value, _NUMBER_TYPES):
        return value
    return _escape_csv_text(value if isinstance(value, str) else _format_text(value))


@lru_cache(maxsize=2**16)  # ids and titles repeat
def _escape_csv_text(text: str) -> str:
    return formula_escape.escape_formula(escape_control_characters(text))


def _write_csv(rows: Rows, stream: TextIO) -> None:
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerow(map(_format_csv_cell, rows.columns))
    if isinstance(rows, TableRows) and all(
        _format_csv_cell(text) == text for text in rows.iterate_distinct_texts()
    ):
        rows.copy_csv(stream)
    else:
        writer.writerows(map(_format_csv_cell, row) for row in rows)


def _to_json_value(value: Any) -> object:
    if isinstance(value, float | decimal.Decimal):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, list | tuple):
        return [_to_json_value(element) for element in value]
    if isinstance(value, dict):
        return {str(key): _to_json_value(element) for key, element in value.items()}
    return value if value is None or isinstance(value, int | str) else str(value)


def _write_json(rows: Rows, stream: TextIO) -> None:
    keys: list[str] = []
    for column in rows.columns:
        # A query may give two columns one name, and an object would keep only the second.
        names = itertools.chain([column], (f"{column}_{suffix}" for suffix in itertools.count(1)))
        keys.append(next(name for name in names if name not in keys))
    stream.write("[")
    for index, row in enumerate(rows):
        stream.write(",\n " if index else "")
        stream.write(json.dumps(dict(zip(keys, map(_to_json_value, row), strict=True))))
    stream.write("]\n")


WRITERS: dict[str, Callable[[Rows, TextIO], None]] = {
    "table": _write_table,
    "csv": _write_csv,
    "json": _write_json,
}
