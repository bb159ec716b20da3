"""Applies the `charset` parameter of a request's Content-Type to its body."""

import codecs
import re

from recsql import UsageError

_CHARSET_PARAMETER = re.compile(r';\s*charset\s*=\s*"?([^";\s]*)', re.IGNORECASE)
_MAX_CHARSET_LENGTH = 40  # RFC 2978
# Python text codecs that are not character sets. Some take quadratic time to decode.
_NON_CHARSET_CODECS = {
    "charmap",
    "idna",
    "punycode",
    "raw-unicode-escape",
    "undefined",
    "unicode-escape",
}


class UnsupportedCharsetError(UsageError):
    """Content-Type names a charset that the server cannot decode."""


def transcode_body(body: bytes, content_type: str) -> bytes:
    """Return `body` in UTF-8 with no byte order mark, or unchanged if no charset is declared."""
    if not (match := _CHARSET_PARAMETER.search(content_type)):
        return body
    charset = match[1][: _MAX_CHARSET_LENGTH + 1]
    try:
        if codecs.lookup(charset).name in _NON_CHARSET_CODECS:
            raise LookupError(charset)
        return body.decode(charset).removeprefix("\ufeff").encode()
    except LookupError:  # also for a binary codec, such as zlib
        raise UnsupportedCharsetError(
            f"Content-Type has the unsupported charset {charset!r}; send the body as UTF-8."
        ) from None
    except UnicodeError as error:
        raise UsageError(
            f"The body is not valid {charset}, the charset in its Content-Type: {error}."
        ) from None
