"""Splits delimited text into cells, with one row for each physical line.

DuckDB splits text that has no quotes (see cells.sql), and the `csv` module parses the rest.
DuckDB's `read_csv` cannot replace either. Measured on DuckDB 2.0.1, in strict and lenient mode:

- It numbers records, not lines: it skips blank lines and counts a multi-line record once, so
  error messages would name wrong lines.
- An unclosed quote consumes all following lines, and two stray quotes silently join the rows
  between them. Here, each invalidates only its own line.
- It misreads or rejects `\\"` and `""` in one file, a bare quote at the start of a tab-separated
  field, several spaces before a quote, and several spaces as one separator.
- It needs the number of columns in advance, and truncates or rejects a longer row.

Its sniffer is not used either, since it misreads files without reporting an error.
"""

import csv
import itertools
import re
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import suppress

from recsql.errors import RecsqlError
from recsql.ingest import cells, column_mapping, column_names, formula_escape, limits
from recsql.ingest.cells import CELL_SEPARATOR, MALFORMED_MARKER, ROW_SEPARATOR, SourceMetadata
from recsql.storage.database import Database

# In order of preference: the later ones are more often part of a title or a number.
_SEPARATORS = ("::", "\t", ";", ",", "|", " ")
_SAMPLE_LINES = 200
_EXCEL_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[ ,;\t]*(?=\n)', re.IGNORECASE)
_FORMULA_ESCAPE = re.compile(
    rf"'(?<![^{CELL_SEPARATOR}{ROW_SEPARATOR}]')(?={formula_escape.FORMULA})"
)
# Lines after an unclosed quote are parsed again. This bound keeps the total time linear.
_MAX_REPARSE_RATIO, _REPARSE_ALLOWANCE_CHARACTERS = 2, 2**20

csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_LINE_BYTES))


class _ReparseLimitError(Exception):
    """Too many lines have an unclosed quote. The argument is the first such line's number."""


def read_delimited(db: Database, text: str, name: str, min_columns: int) -> SourceMetadata:
    if match := _EXCEL_SEPARATOR_LINE.match(text):
        separator, text = match[1], text[match.end() :]
    else:
        separator = _find_separator(text, min_columns)
    if separator == " " or ('"' in text and separator != "::"):
        chunks = cells.join_rows(_parse_rows(_iterate_lines(text), separator))
    else:
        chunks = (
            chunk.replace(separator, CELL_SEPARATOR).replace("\n", ROW_SEPARATOR)
            for chunk in _iterate_chunks(text)
        )
    try:
        cells.add_text_rows(db, name, (_FORMULA_ESCAPE.sub("", chunk) for chunk in chunks))
    except _ReparseLimitError as error:
        raise RecsqlError(
            f"{name} has too many lines with an unclosed quote; the first is line {error}. "
            'Quote each field that contains a quote, and write that quote as "".'
        ) from None
    return SourceMetadata(name, separator=separator)


def _find_separator(text: str, min_columns: int) -> str:
    """Return the separator that yields a known header, else the most uniform column count."""
    sample = list(itertools.islice(filter(str.strip, _iterate_lines(text)), _SAMPLE_LINES))

    def score_separator(separator: str) -> tuple[object, ...]:
        rows = []
        with suppress(_ReparseLimitError):
            for row in filter(None, _parse_rows(iter(sample), separator)):
                rows.append(row[: limits.MAX_COLUMNS])
        width_counts = Counter(len(row) for row in rows if len(row) >= min_columns)
        modal_width_share = max(width_counts.values(), default=0) / max(len(rows), 1)
        has_header = any(sum(map(column_names.is_known_name, row)) >= 2 for row in rows[:20])
        # Spaces occur in ordinary text, so they are chosen only if no other separator fits.
        return (
            modal_width_share >= 0.5 and separator != " ",
            has_header,
            modal_width_share,
            max(map(len, rows), default=0) > 1,
        )

    return max(_SEPARATORS, key=score_separator)


def _are_separate_rows(lines: list[str], separator: str) -> bool:
    """Return whether `lines`, which a quoted field spans, have numbers in the same columns.

    If so, they are separate rows with stray quotes, and not one row with a multi-line field.
    """
    numeric_patterns = {
        tuple(column_mapping.is_number(cell.strip()) for cell in line.split(separator))
        for line in lines
    }
    return len(numeric_patterns) == 1 and any(*numeric_patterns)


def _iterate_chunks(text: str) -> Iterator[str]:
    """Yield `text` in chunks of about CHUNK_CHARACTERS that end at line boundaries."""
    start = 0
    while (end := text.find("\n", start + cells.CHUNK_CHARACTERS)) >= 0:
        yield text[start:end]
        start = end + 1
    yield text[start:]


def _iterate_lines(text: str) -> Iterator[str]:
    return (line for chunk in _iterate_chunks(text) for line in chunk.split("\n"))


def _parse_rows(lines: Iterator[str], separator: str) -> Iterator[list[str]]:
    """Yield one row for each line, so that rows keep their line numbers.

    A multi-line row is followed by an empty row for each further line. An unclosed quote
    invalidates only its own line: the lines that the parser consumed after it are parsed again.
    """
    if separator == "::":
        yield from (line.split(separator) for line in lines)
        return
    # The csv module allows spaces before an opening quote, but not after a closing one.
    field_end = "$" if separator == " " else f"{re.escape(separator)}|$"
    spaces_after_quote = re.compile(rf'(?<!")((?:"")*+") ++(?={field_end})')
    pending_lines: deque[str] = deque()
    row_lines: list[str] = []
    reparse_budget, line_count, first_unclosed_line = _REPARSE_ALLOWANCE_CHARACTERS, 0, 0

    def read_line() -> str:
        nonlocal reparse_budget, line_count
        if pending_lines:
            line = pending_lines.popleft()
        else:
            line = next(lines)
            line_count += 1
            reparse_budget += _MAX_REPARSE_RATIO * (len(line) + 1)
        row_lines.append(line)
        line = spaces_after_quote.sub(r"\1", line) if '" ' in line else line
        return (line.replace("\t", " ").strip() if separator == " " else line) + "\n"

    while True:
        try:
            source = iter(read_line, None)
            for row in csv.reader(source, delimiter=separator, skipinitialspace=True, strict=True):
                if len(row_lines) > 1 and _are_separate_rows(row_lines, separator):
                    raise csv.Error
                yield row
                yield from [[]] * (len(row_lines) - 1)
                row_lines.clear()
            return
        except csv.Error:
            if len(row_lines) > 1:
                line_number = line_count - len(pending_lines) - len(row_lines) + 1
                first_unclosed_line = first_unclosed_line or line_number
                reparse_budget -= sum(map(len, row_lines[1:])) + len(row_lines) - 1
                if reparse_budget < 0:
                    raise _ReparseLimitError(first_unclosed_line) from None
            yield _parse_nonstandard_quotes(row_lines[0], separator)
            pending_lines.extendleft(reversed(row_lines[1:]))
            row_lines.clear()


def _parse_nonstandard_quotes(line: str, separator: str) -> list[str]:
    """Parse a line with backslash-escaped quotes or bare quotes in TSV, or mark it malformed."""
    if '\\"' in line:
        with suppress(csv.Error):
            standard_line = re.sub(r'\\(["\\])', lambda escape: escape[1].replace('"', '""'), line)
            return next(
                csv.reader([standard_line], delimiter=separator, skipinitialspace=True, strict=True)
            )
    return line.split(separator) if separator == "\t" else [MALFORMED_MARKER + line]
