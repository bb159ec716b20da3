"""Log messages, progress bars, and the formatting of counts and options in messages.

A message goes to the logger `recsql` immediately, and is also collected for `Rows.notices`.
"""

import logging
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

Step = TypeVar("Step")

logger = logging.getLogger("recsql")
_uses_flags: ContextVar[bool] = ContextVar("uses_flags", default=False)
_collected_messages: ContextVar[list[str] | None] = ContextVar("collected_messages", default=None)


@contextmanager
def collect_messages() -> Iterator[list[str]]:
    """Yield a list that receives every message logged within the block."""
    token = _collected_messages.set(messages := list[str]())
    try:
        yield messages
    finally:
        _collected_messages.reset(token)


def log_info(message: object, level: int = logging.INFO) -> None:
    """Report what was done, or how an argument was interpreted."""
    if (messages := _collected_messages.get()) is not None:
        messages.append(str(message))
    logger.log(level, message)


def log_warning(message: object) -> None:
    """Report something that the user may not expect."""
    log_info(message, logging.WARNING)


def show_progress(steps: Iterable[Step], description: str) -> Iterable[Step]:
    """Wrap `steps` in a progress bar, if stderr is a terminal."""
    if not sys.stderr.isatty():
        return steps
    from tqdm import tqdm

    return tqdm(steps, desc=description, leave=False, delay=0.1, unit="")


def format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


@contextmanager
def use_command_line_flags() -> Iterator[None]:
    """Make `format_option` return flags within the block."""
    token = _uses_flags.set(True)
    try:
        yield
    finally:
        _uses_flags.reset(token)


def format_option(keyword: str, value: object = None) -> str:
    """Return an option as the caller writes it, with its `value` if one is given.

    The command line has `--max-per`, `--skip-bad` and `--time none`, where Python and HTTP have
    `max_per`, `skip_bad=True` and `time='none'`.
    """
    if not _uses_flags.get():
        return f"`{keyword}`" if value is None else f"`{keyword}={value!r}`"
    flag = f"--{keyword.replace('_', '-')}"
    return flag if value is None or value is True else f"{flag} {value}"
