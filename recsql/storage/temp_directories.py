"""Creates locked temporary directories, and removes those that a killed process left behind."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from recsql.errors import RecsqlError
from recsql.storage import file_lock
from recsql.storage.database_file import DatabaseFile

_TEMP_NAME_PATTERN = re.compile(r"(\.recsql-\w{8})(\.lock)?")
# A file in a temporary directory that holds the parent path of a second temporary directory.
_POINTER_FILE_NAME = "elsewhere"


def require_parent_directory(path: Path) -> Path:
    if not path.parent.is_dir():
        raise RecsqlError(f"The directory {path.parent} does not exist.")
    return path.parent


@contextmanager
def create_temp_directory(parent: Path) -> Iterator[Path]:
    """Yield a new hidden directory in `parent`, and remove it on exit. A lock marks it in use."""
    directory = parent / f".recsql-{os.urandom(4).hex()}"
    with _lock_and_remove(directory):
        directory.mkdir(mode=0o700)
        yield directory


@contextmanager
def create_for_file(file: DatabaseFile, parent: Path | None = None) -> Iterator[Path]:
    """Yield a temporary directory for data from `file`, in `parent` or its working directory.

    For any other `parent`, a pointer file in the working directory lets the file's next writer
    find and remove the directory after a crash.
    """
    working_directory = file.get_working_directory()
    with create_temp_directory(working_directory) as local_directory:
        if parent in (None, working_directory):
            yield local_directory
        else:
            (local_directory / _POINTER_FILE_NAME).write_bytes(bytes(parent))
            _remove_unlocked_directories(parent)
            with create_temp_directory(parent) as directory:
                yield directory


def get_spill_directory(file: DatabaseFile) -> Path:
    """Return a directory for this process only: readers' spill file names would collide."""
    name = file.resolved_path.name if file.resolved_path else f"recsql-{id(file)}"
    return file.get_working_directory() / f"{name}.{os.getpid()}.tmp"


def remove_stale_directories(file: DatabaseFile) -> None:
    """Remove the temporary and spill directories that other processes left beside `file`.

    `file` must be open for writing, which guarantees that no other process is spilling from it.
    """
    if file.resolved_path is None:
        return
    _remove_unlocked_directories(file.resolved_path.parent)
    spill_pattern = re.compile(
        rf"{re.escape(file.resolved_path.name)}\.(?!{os.getpid()}\.)\d+\.tmp"
    )
    for name in filter(spill_pattern.fullmatch, _list_entry_names(file.resolved_path.parent)):
        directory = file.resolved_path.with_name(name)
        if all(entry.startswith("duckdb_temp") for entry in _list_entry_names(directory)):
            shutil.rmtree(directory, ignore_errors=True)


def _remove_unlocked_directories(parent: Path) -> None:
    matches = map(_TEMP_NAME_PATTERN.fullmatch, _list_entry_names(parent))
    for name in {match[1] for match in matches if match}:
        with suppress(file_lock.LockHeldError, OSError), _lock_and_remove(parent / name):
            other_parent = os.fsdecode((parent / name / _POINTER_FILE_NAME).read_bytes())
            _remove_unlocked_directories(Path(other_parent))


@contextmanager
def _lock_and_remove(directory: Path) -> Iterator[None]:
    """Hold the lock of `directory` during the block, and remove the directory on exit."""
    lock_path = directory.with_name(f"{directory.name}.lock")
    with ExitStack() as stack:
        stack.callback(file_lock.FileLock(lock_path).release_lock)
        stack.callback(shutil.rmtree, directory, ignore_errors=True)
        yield


def _list_entry_names(directory: Path) -> list[str]:
    with suppress(OSError):
        return [entry.name for entry in directory.iterdir()]
    return []
