"""Reads a text source within the limits on lines and columns, and rejects binary input early."""

import codecs
import re
from typing import IO

from recsql.errors import RecsqlError
from recsql.ingest import cells, limits
from recsql.ingest.formats import text_decoding

_BLOCK_BYTES = 2**20
_JSON_START = re.compile(r'\s*(\[\s*[\[\]{]|\{\s*["}])')


def is_json(text: str) -> bool:
    return _JSON_START.match(text) is not None


def read_text(
    stream: IO[bytes], prefix: bytes, name: str, encoding: str | None
) -> tuple[str, str | None]:
    """Return the text with LF line endings, and the name of its encoding, or None for UTF-8."""
    data = _read_within_limits(stream, prefix, name, has_explicit_encoding=encoding is not None)
    text, encoding = text_decoding.decode_text(data, name, encoding)
    if re.match(r"\s*+\[?\s*+\{'", text):
        raise RecsqlError(f"{name} holds Python dictionaries with single quotes, not JSON.")
    if any(
        control in text
        for control in ("\0", cells.CELL_SEPARATOR, cells.ROW_SEPARATOR, cells.MALFORMED_MARKER)
    ):
        raise _make_binary_error(name)
    return text.replace("\r\n", "\n").replace("\r", "\n"), encoding


def _read_within_limits(
    stream: IO[bytes], prefix: bytes, name: str, has_explicit_encoding: bool
) -> bytes:
    block = prefix + stream.read(_BLOCK_BYTES)
    is_utf16 = block.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    if is_json(block[:1000].decode("ascii", "ignore").replace("\0", "")):
        max_line_bytes = limits.MAX_JSON_LINE_BYTES
    else:
        max_line_bytes = limits.MAX_LINE_BYTES
        for line in block.splitlines()[:100]:
            limits.check_column_count(name, 1 + max(map(line.count, b",;|\t")))

    blocks, line_bytes = [], 0
    while block:
        if b"\0" in block and not (is_utf16 or has_explicit_encoding):
            raise _make_binary_error(name)
        # A block is shorter than the limit, so only a line that spans blocks can exceed it.
        first_line_end = re.search(rb"[\r\n]", block)
        line_bytes += first_line_end.start() if first_line_end else len(block)
        if line_bytes > max_line_bytes:
            raise RecsqlError(
                f"{name} has a line longer than the {max_line_bytes >> 20} MiB that recsql reads."
            )
        if first_line_end:
            line_bytes = len(block) - 1 - max(block.rfind(b"\n"), block.rfind(b"\r"))
        blocks.append(block)
        block = stream.read(_BLOCK_BYTES)
    return b"".join(blocks)


def _make_binary_error(name: str) -> RecsqlError:
    return RecsqlError(
        f"{name} is a binary file, or UTF-16 with no byte order mark; "
        "recsql reads delimited text, JSON, Parquet and xlsx."
    )
