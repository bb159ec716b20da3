"""Options, file opening, output and error handling that the commands share."""

import io
import logging
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial, reduce
from typing import Any

import click

from recsql import Recommender, RecsqlError, Rows, UsageError, api, choices, formatters
from recsql.errors import translate_errors
from recsql.messages import logger, use_command_line_flags

Command = Callable[..., None]

# The last value wins, so that a command line can override a shell alias.
_OVERRIDABLE_OPTIONS = ("--db", "--format")


class _MessageHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print_message(record.getMessage())


def _validate_unique_options(ctx: click.Context, occurrences: list[click.Parameter]) -> None:
    """Reject a repeated single-valued option, of which Click would keep only the last value."""
    for option, count in Counter(occurrences).items():
        if count > 1 and isinstance(option, click.Option):
            name = option.opts[0]
            if not (option.multiple or option.is_flag or name in _OVERRIDABLE_OPTIONS):
                message = f"{name} was given {count} times, but may be given only once."
                raise click.BadOptionUsage(name, message, ctx)


class _Command(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        # A leading space stops Click parsing -3.5 as an option. Numbers and ids ignore it.
        escaped_args = [f" {arg}" if re.match(r"-\.?\d", arg) else arg for arg in args]
        remaining_args = super().parse_args(ctx, escaped_args.copy())
        if not ctx.resilient_parsing:
            _, _, occurrences = self.make_parser(ctx).parse_args(escaped_args)
            _validate_unique_options(ctx, occurrences)
        return remaining_args

    def invoke(self, ctx: click.Context) -> Any:
        handler = _MessageHandler()
        level = logger.level
        logger.addHandler(handler)
        logger.setLevel(logging.INFO)
        try:
            # A server's messages go to its HTTP clients, whose parameters are the keywords.
            option_style = nullcontext() if self.name == "serve" else use_command_line_flags()
            with option_style, translate_errors():
                return super().invoke(ctx)
        except UsageError as error:
            raise click.UsageError(formatters.escape_control_characters(str(error)), ctx) from error
        except RecsqlError as error:
            raise click.ClickException(formatters.escape_control_characters(str(error))) from error
        finally:
            logger.removeHandler(handler)
            logger.setLevel(level)


class _Group(click.Group):
    command_class = _Command


@click.group(cls=_Group, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="recsql")
def main() -> None:
    """A recommender system in one DuckDB file."""


def _parse_id(text: str) -> str:
    if not text.strip():
        raise click.BadParameter("the id is empty.")
    return text.strip()


ID = click.types.FuncParamType(_parse_id)

db_option = click.option(
    "--db",
    "path",
    type=click.Path(dir_okay=False, readable=False),
    help="The recsql file.  [default: $RECSQL_DB, else recsql.duckdb]",
)
output_format_option = click.option(
    "--format",
    "output_format",
    type=click.Choice(list(formatters.WRITERS)),
    default="table",
    show_default=True,
)
list_length_option = click.option(
    "-n", default=10, type=click.IntRange(min=1), help="The length of the list.  [default: 10]"
)
method_option = click.option(
    "--method", metavar="NAME", help=f"One of {', '.join(choices.METHODS)}."
)


def combine_options(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    """Combine several option decorators into one."""
    return lambda command: reduce(lambda inner, option: option(inner), reversed(options), command)


pair_options = combine_options(
    click.option("--user", metavar="COLUMN", help="The file's user column, by name or number."),
    click.option("--item", metavar="COLUMN", help="The file's item column."),
    click.option("--skip-bad", is_flag=True, help="Skip invalid rows, and report them."),
)
rating_options = combine_options(
    click.option("--rating", metavar="COLUMN", help="The file's rating column."),
    click.option("--time", metavar="COLUMN", help="The file's time column, none or now."),
    click.option(
        "--dates",
        type=click.Choice(choices.DATE_ORDERS),
        help="The order of day and month in 01/02/2024.",
    ),
    click.option("--wide", is_flag=True, help="A row is a user, and a column an item."),
    click.option(
        "--implicit", is_flag=True, help="Rows are views, clicks or purchases, not ratings."
    ),
    click.option("--event", metavar="COLUMN", help="With --implicit, the event type column."),
    click.option("--quantity", metavar="COLUMN", help="With --implicit, the quantity column."),
    click.option("--order", metavar="COLUMN", help="With --implicit, the order or session column."),
)


def open_for_reading(path: str, output_format: str | None = None) -> Recommender[None]:
    """Open the file read-only. Results are printed in `output_format`, unless that is None."""
    return api.connect(
        path, read_only=True, answer=partial(print_rows, output_format=output_format)
    )


@contextmanager
def open_for_writing(
    path: str, output_format: str | None = None, create: bool = False
) -> Iterator[Recommender[None]]:
    db = api.connect(path, create=create, answer=partial(print_rows, output_format=output_format))
    try:
        yield db
    finally:
        db.close(remove_if_blank=True)  # a failed first command must not leave an empty file


def print_rows(rows: Rows, output_format: str | None) -> None:
    if output_format is None:
        return
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Data formats are UTF-8. A table uses the terminal's encoding, and escapes what it lacks.
        sys.stdout.reconfigure(
            encoding=None if output_format == "table" else "utf-8", errors="backslashreplace"
        )
    formatters.WRITERS[output_format](rows, sys.stdout)


def print_message(text: object) -> None:
    click.echo(formatters.escape_control_characters(str(text)), err=True)
