"""Opens compressed streams and zip archives. Nothing is decompressed until it is read."""

import bz2
import gzip
import lzma
import re
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path
from typing import IO, Any

from recsql.errors import RecsqlError
from recsql.ingest import limits

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

ZIP_MAGIC = b"PK\x03\x04"

_OPENERS_BY_MAGIC: dict[bytes, Callable[[Any], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d1AY&SY": bz2.open,
    rb"\xfd7zXZ\x00": lzma.open,
    rb"\x28\xb5\x2f\xfd": zstd.open,
}
_CORRUPTION_ERRORS = (
    gzip.BadGzipFile,
    EOFError,
    zlib.error,
    lzma.LZMAError,
    zstd.ZstdError,
    zipfile.BadZipFile,
)
_NON_DATA_MEMBER = re.compile(r"(^|/)(\.|__MACOSX|readme|licen[cs]e)|/$", re.IGNORECASE)
# Just above what Deflate can reach. zipfile does not bound one read of a bzip2 or LZMA member.
_MAX_ZIP_RATIO = 1100


@contextmanager
def open_decompressed(raw: IO[bytes], header: bytes, name: str) -> Iterator[IO[bytes]]:
    """Yield the content of `raw`, which starts with `header`. Translates errors in reading it."""
    openers = (opener for magic, opener in _OPENERS_BY_MAGIC.items() if re.match(magic, header))
    opener = next(openers, nullcontext)
    try:
        with opener(raw) as stream:
            yield stream
    except _CORRUPTION_ERRORS as error:
        format_name = "gzip" if opener is gzip.open else "compressed"
        raise RecsqlError(f"{name} is a damaged {format_name} file ({error}).") from error


@contextmanager
def open_zip_member(path: Path, name: str) -> Iterator[IO[bytes] | None]:
    """Yield the only data file in a zip, or None if the zip is a workbook or is not valid."""
    if not zipfile.is_zipfile(path):
        yield None
        return
    with ExitStack() as stack:
        try:
            archive = stack.enter_context(zipfile.ZipFile(path))
            member = _find_data_member(archive, name)
            stream = stack.enter_context(archive.open(member)) if member else None
        except (NotImplementedError, UnicodeDecodeError) as error:
            raise RecsqlError(
                f"{name} uses a zip feature that recsql cannot read, such as Deflate64 ({error}). "
                "Extract it, and load the extracted file."
            ) from error
        yield stream


def _find_data_member(archive: zipfile.ZipFile, name: str) -> zipfile.ZipInfo | None:
    members = [info for info in archive.infolist() if not _NON_DATA_MEMBER.search(info.filename)]
    member_names = [member.filename for member in members]
    if {"[Content_Types].xml", "mimetype"} & {*member_names}:
        return None
    if len(members) != 1 or members[0].flag_bits & 1:
        raise RecsqlError(
            f"{name} must hold one data file, with no password, but holds "
            f"{', '.join(member_names[:10]) or 'none'}. Extract it, and load one of the files."
        )
    [member] = members
    if member.file_size > max(_MAX_ZIP_RATIO * member.compress_size, limits.MAX_JSON_LINE_BYTES):
        raise RecsqlError(
            f"{name} expands to {member.file_size >> 20:,} MiB, over {_MAX_ZIP_RATIO:,} times its "
            "size. If that is expected, extract it, and load the extracted file."
        )
    return member
