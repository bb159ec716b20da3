"""Decodes the bytes of a text source."""

import charset_normalizer

from recsql.errors import RecsqlError
from recsql.messages import format_option

# The encodings that are detected, each with its name in the load report. UTF-8 is not reported.
_DISPLAY_NAMES = {"utf_8": None, "utf_16": "UTF-16", "cp1252": "Windows-1252"}


def decode_text(data: bytes, name: str, encoding: str | None) -> tuple[str, str | None]:
    """Return `data` as text, and the name of its encoding, or None if UTF-8 was detected."""
    if encoding is not None:
        try:
            return data.decode(encoding).removeprefix("\ufeff"), encoding
        except UnicodeError as error:
            raise RecsqlError(f"{name} is not text in {encoding}: {error}.") from None
    # chunk_size=0 disables the statistical ranking, which can read valid UTF-8 as Windows-1252.
    # The library then returns the first encoding that is valid: the byte order mark's, then UTF-8.
    match = charset_normalizer.from_bytes(
        data, cp_isolation=[*_DISPLAY_NAMES], steps=1, chunk_size=0, preemptive_behaviour=False
    ).best()
    if match is None:
        raise RecsqlError(
            f"{name} is not text in UTF-8, UTF-16 or Windows-1252. "
            f"Pass its encoding with {format_option('encoding')}."
        )
    return str(match), _DISPLAY_NAMES[match.encoding]
