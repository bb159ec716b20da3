"""Flushes directory entries to disk, so that a power failure cannot undo a create or a rename."""

import errno
import os
from pathlib import Path

# The directory is write-only, or its file system cannot sync directories.
_UNSUPPORTED_ERRORS = (errno.EACCES, errno.EINVAL, errno.ENOTSUP, errno.EBADF)


def sync_path(path: Path) -> None:
    """Call fsync on a directory, or on a file that this process has no lock on. POSIX only."""
    if os.name != "posix":
        return
    try:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
    except OSError as error:
        if error.errno not in _UNSUPPORTED_ERRORS:
            raise


def sync_tree(path: Path) -> None:
    """Sync a file, or a directory and everything under it."""
    for entry in (*path.rglob("*"), path):
        sync_path(entry)


def rename_durably(source: Path, target: Path) -> None:
    """Replace `target` with the file or directory `source`, and flush the result to disk."""
    sync_tree(source)
    sync_path(target.parent)  # so that a deleted WAL cannot reappear beside the new file
    source.replace(target)
    sync_path(target.parent)
