"""Commands that inspect and configure the file."""

import click

from recsql import Rows, api
from recsql.cli.common import (
    db_option,
    main,
    open_for_reading,
    open_for_writing,
    output_format_option,
    print_message,
    print_rows,
)


@main.command()
@db_option
@output_format_option
def status(path: str, output_format: str) -> None:
    """Show counts, scale and settings."""
    with api.connect(path, read_only=True, answer=Rows.kept) as db:
        rows = db.status()
    if output_format == "table":
        rows = Rows(["name", "value"], zip(rows.columns, *rows, strict=True))
    print_rows(rows, output_format)


@main.command()
@click.argument("name", required=False)
@click.argument("value", nargs=-1)
@db_option
@output_format_option
def config(name: str | None, value: tuple[str, ...], path: str, output_format: str) -> None:
    """Show the settings, or set one."""
    with (
        open_for_writing(path, output_format, create=True)
        if value
        else open_for_reading(path, output_format) as db
    ):
        db.config(name, value or None)


@main.command()
@click.argument("query")
@db_option
@output_format_option
def sql(query: str, path: str, output_format: str) -> None:
    """Run SQL in the file."""
    with (open_for_reading if api.is_read_only(query) else open_for_writing)(
        path, output_format
    ) as db:
        db.sql(query)


@main.command()
@db_option
@output_format_option
def check(path: str, output_format: str) -> None:
    """Compare the stored models with a recomputation."""
    with api.connect(path, read_only=True, answer=Rows.kept) as db:
        differences = db.check()
    has_differences = any(differences)
    if has_differences or output_format != "table":
        print_rows(differences, output_format)
    if has_differences:
        raise click.ClickException(
            "The stored models differ from the ratings. `recsql refresh` applies pending edits, "
            "and `recsql refresh --full` repairs any other difference."
        )
    print_message("Every stored table equals its recomputation.")
