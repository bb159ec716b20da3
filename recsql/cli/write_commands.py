"""Commands that change the ratings or the events."""

from typing import Any

import click

from recsql.cli.common import ID, db_option, main, open_for_writing, pair_options, rating_options


@main.command()
@click.argument("files", nargs=-1, metavar="[FILE]...")
@click.option("--items", metavar="FILE", help="Titles and other item attributes.")
@click.option(
    "--item-columns", metavar="A,B,...", help="Names for the item file's columns, in order."
)
@click.option("--item-id", metavar="COLUMN", help="The item file's id column.")
@click.option("--title", metavar="COLUMN", help="The item file's title column.")
@click.option("--table", metavar="NAME", help="The table to read from a DuckDB or SQLite FILE.")
@click.option("--query", metavar="SQL", help="A query to read from a DuckDB or SQLite FILE.")
@click.option("--encoding", metavar="NAME", help="The text's encoding, such as cp1250.")
@click.option("--unrated", multiple=True, metavar="VALUE", help="A value that means not rated.")
@click.option("--tags", metavar="FILE", help="A file with a row for each item and tag.")
@click.option("--scale", type=(float, float), metavar="LOW HIGH", help="Set the rating scale.")
@click.option("--replace", is_flag=True, help="Replace all stored rows, and items, with these.")
@click.option("--replace-items", is_flag=True, help="Replace the catalogue only, with --items.")
@pair_options
@rating_options
@db_option
def load(files: tuple[str, ...], item_columns: str | None, path: str, **options: Any) -> None:
    """Add and update ratings from files, directories, databases or standard input (-)."""
    with open_for_writing(path, create=True) as db:
        db.load(*files, item_columns=item_columns.split(",") if item_columns else (), **options)


@main.command()
@click.argument("user", type=ID)
@click.argument("item", type=ID)
@click.argument("value", metavar="RATING")
@db_option
def rate(user: str, item: str, value: str, path: str) -> None:
    """Add or change one rating."""
    with open_for_writing(path, create=True) as db:
        db.rate(user, item, value)


@main.command()
@click.argument("user", type=ID)
@click.argument("item", type=ID)
@click.option("--event", metavar="KIND", help="Such as view or cart.  [default: a purchase]")
@click.option("--quantity", metavar="N", help="Negative for a return.")
@click.option("--time", metavar="TIME", help="An ISO date or a Unix time.  [default: now]")
@click.option("--order", type=ID, metavar="ID", help="The id of the order or session.")
@db_option
def record(path: str, **event: Any) -> None:
    """Add one event."""
    with open_for_writing(path, create=True) as db:
        db.record(**event)


@main.command()
@click.argument("user", type=ID)
@click.argument("item", type=ID)
@db_option
def unrate(user: str, item: str, path: str) -> None:
    """Remove one rating, or a user's events with an item."""
    with open_for_writing(path) as db:
        db.unrate(user, item)


@main.command()
@click.argument("users", type=ID, nargs=-1, required=True, metavar="USER...")
@db_option
def forget(users: tuple[str, ...], path: str) -> None:
    """Remove users from every table, and erase them from the file."""
    with open_for_writing(path) as db:
        db.forget(users)


@main.command()
@click.option("--full", is_flag=True, help="Rebuild every model from the ratings.")
@db_option
def refresh(full: bool, path: str) -> None:
    """Update the models after plain SQL edits to `ratings` or `events`."""
    with open_for_writing(path) as db:
        db.refresh(full)
