"""recsql's exceptions, and the translation of DuckDB and OS errors into them."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager

import duckdb

_DISK_FULL_PATTERN = re.compile(
    "No space left on device|File too large|Disk quota exceeded|not enough space"
)


class RecsqlError(Exception):
    """A problem with the data or the database."""


class UsageError(RecsqlError, ValueError):
    """A request that is invalid regardless of the data."""


class NotRecsqlError(RecsqlError):
    def __init__(self, path: object) -> None:
        super().__init__(f"{path} is not a recsql file, so it was not modified.")


class ResourceExhaustedError(RecsqlError):
    """Memory or disk space ran out. The request itself was valid."""


class OutOfTimeError(RecsqlError):
    """The operation timed out or was cancelled, and changed nothing."""


class BadRatingsError(RecsqlError):
    """`ratings` holds a duplicate pair or a rating outside the scale."""


def validate_choice(label: str, value: str, choices: Collection[str]) -> str:
    """Return `value` if it is in `choices`, else raise a UsageError that names `label`."""
    if value not in choices:
        raise UsageError(f"Unknown {label} {value!r}; choose from {', '.join(choices)}.")
    return value


@contextmanager
def translate_errors() -> Iterator[None]:
    """Convert the exceptions of DuckDB and the operating system into RecsqlError."""
    try:
        yield
    except (duckdb.OutOfMemoryException, MemoryError) as error:
        if "temp_directory_size" in str(error):
            raise ResourceExhaustedError(
                "The disk is too full for the operation's spill files, so nothing was changed. "
                "Free some space, or allow more memory with `recsql config memory 8GB`."
            ) from error
        raise ResourceExhaustedError(
            "The operation needs more memory than the `memory` setting allows, so nothing was "
            "changed. Allow more with `recsql config memory 8GB`, or use fewer `threads`."
        ) from error
    except BrokenPipeError:
        raise
    except (duckdb.Error, OSError) as error:
        if match := _DISK_FULL_PATTERN.search(str(error)):
            raise ResourceExhaustedError(
                f"The disk is full ({match[0].lower()}). Free some space, and try again."
            ) from error
        if isinstance(error, duckdb.Error):
            raise RecsqlError(str(error).split("\n\nLINE ")[0]) from error
        path_prefix = f"{error.filename}: " if error.filename else ""
        raise RecsqlError(f"{path_prefix}{error.strerror or error}.") from error
    except UnicodeEncodeError as error:
        raise RecsqlError(f"{error.object!r} cannot be written as {error.encoding}.") from error
    except RecursionError:
        raise RecsqlError("The input is nested too deeply to process.") from None
    except RuntimeError as error:
        # DuckDB reports Ctrl-C during a query as a RuntimeError.
        if str(error) == "Query interrupted":
            raise KeyboardInterrupt from None
        raise
