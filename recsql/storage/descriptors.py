"""Reads a file without releasing the POSIX locks that this process holds on it.

Closing any descriptor of a file releases all of the process's record locks on that file, and both
SQLite and DuckDB depend on those locks. So an existing descriptor is used, and is never closed.
"""

import os
from contextlib import suppress
from pathlib import Path

_DESCRIPTOR_DIRECTORY = Path("/dev/fd")
_COPY_BLOCK_BYTES = 16 * 2**20


def find_descriptors(path: Path) -> list[int]:
    """Return this process's open descriptors of `path`. Always empty on Windows."""
    status = path.stat()
    try:
        descriptors = [int(entry.name) for entry in _DESCRIPTOR_DIRECTORY.iterdir()]
    except OSError:
        return []
    return [descriptor for descriptor in descriptors if _is_same_file(descriptor, status)]


def _is_same_file(descriptor: int, status: os.stat_result) -> bool:
    with suppress(OSError):
        return os.path.samestat(os.fstat(descriptor), status)
    return False


def read_bytes(path: Path, size: int, offset: int = 0) -> bytes:
    """Read up to `size` bytes of a regular file, starting at `offset`."""
    for descriptor in find_descriptors(path):
        with suppress(OSError):  # the descriptor is write-only, or its owner has just closed it
            data = os.pread(descriptor, size, offset)
            if _is_same_file(descriptor, path.stat()):
                return data
    with path.open("rb") as file:
        file.seek(offset)
        return file.read(size)


def copy_file(source: Path, target: Path) -> None:
    """Copy the bytes that `source` has now. Later appends are ignored."""
    with target.open("wb") as file:
        for offset in range(0, source.stat().st_size, _COPY_BLOCK_BYTES):
            file.write(read_bytes(source, _COPY_BLOCK_BYTES, offset))
