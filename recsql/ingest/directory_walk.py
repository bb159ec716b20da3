"""Lists the data files under a directory or a glob pattern, following symbolic links."""

import fnmatch
import re
import stat
from collections import deque
from collections.abc import Iterator, Sequence
from pathlib import Path

from recsql.errors import RecsqlError, UsageError

_ANY_DEPTH = "**"


def is_hidden_name(name: str) -> bool:
    """Return whether a file or directory name is metadata, such as `_SUCCESS` or `.part.crc`."""
    return (name.startswith((".", "_")) and "=" not in name) or name == "lost+found"


def get_natural_sort_key(path: Path | str) -> str:
    """Return a key that sorts part-10 after part-9. The order matters, since a later row wins."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(path))


def find_files(root: Path, segments: Sequence[str] = ()) -> list[Path]:
    """Return the non-empty files at or under whatever the glob `segments` match in `root`.

    A file with several paths is listed once, by its path with no symbolic link if it has one.
    """
    for segment in segments:
        if _ANY_DEPTH in segment and segment != _ANY_DEPTH:
            raise UsageError(
                f"Invalid pattern {segment!r}: ** must be a whole path component, as in '**/*.csv'."
            )
    files: dict[Path, Path] = {}
    visited = set()
    # Each entry has a path, its resolved path, and the segments that remain to be matched.
    pending = deque([(root, root.resolve(), (*segments, _ANY_DEPTH))] if root.is_dir() else [])
    while pending:
        path, real_path, remaining = pending.pop()
        if (real_path, remaining) in visited:
            continue
        visited.add((real_path, remaining))
        status = path.stat()
        if stat.S_ISDIR(status.st_mode):
            for child, child_remaining in _match_children(path, remaining):
                if child.is_symlink():
                    pending.appendleft((child, _resolve_link(child), child_remaining))
                else:
                    pending.append((child, real_path / child.name, child_remaining))
        elif stat.S_ISREG(status.st_mode) and status.st_size and {*remaining} == {_ANY_DEPTH}:
            files.setdefault(real_path, path)
    return sorted(files.values(), key=lambda file: (get_natural_sort_key(file), file))


def _match_children(
    directory: Path, segments: tuple[str, ...]
) -> Iterator[tuple[Path, tuple[str, ...]]]:
    """Yield each child that matches the first segment, with the segments that then remain."""
    for child in sorted(directory.iterdir()):
        if is_hidden_name(child.name):
            continue
        for index, segment in enumerate(segments):
            if segment != _ANY_DEPTH:
                if fnmatch.fnmatch(child.name, segment):
                    yield child, segments[index + 1 :]
                break
            yield child, segments[index:]


def _resolve_link(link: Path) -> Path:
    if not link.exists():
        raise RecsqlError(f"{link} is a broken symbolic link to {link.readlink()}.")
    return link.resolve()
