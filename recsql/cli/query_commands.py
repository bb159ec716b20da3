"""Commands that return predictions, recommendations and explanations."""

from typing import Any

import click

from recsql import choices
from recsql.cli.common import (
    ID,
    combine_options,
    db_option,
    list_length_option,
    main,
    method_option,
    open_for_reading,
    open_for_writing,
    output_format_option,
    pair_options,
)

given_option = click.option(
    "--given",
    multiple=True,
    metavar="ITEM[=RATING]",
    help="An anonymous user's item, instead of USER. Repeatable.",
)
repeats_option = click.option(
    "--repeats/--no-repeats",
    default=None,
    help="Whether to include seen items.  [default: the setting]",
)
where_option = click.option("--where", metavar="SQL", help="A condition on the items' columns.")
filter_options = combine_options(
    where_option,
    click.option("--exclude", multiple=True, type=ID, metavar="ITEM", help="An item to omit."),
)


def _parse_user_and_item(ids: tuple[str, ...], given: tuple[str, ...]) -> tuple[str | None, str]:
    if len(ids) == 2:
        return ids[0], ids[1]
    if len(ids) == 1 and given:
        return None, ids[0]
    raise click.UsageError("Give USER and ITEM, or ITEM and --given. Quote a title with spaces.")


@main.command()
@click.argument("ids", type=ID, nargs=-1, metavar="[USER] [ITEM]")
@given_option
@click.option("--pairs", metavar="FILE", help="Predict each user and item in a file, in its order.")
@pair_options
@click.option("--keep", multiple=True, metavar="COLUMN", help="A column of --pairs to output.")
@method_option
@db_option
@output_format_option
def predict(
    ids: tuple[str, ...],
    user: str | None,
    item: str | None,
    path: str,
    output_format: str,
    **options: Any,
) -> None:
    """Predict how USER would rate ITEM, which is an id or a title."""
    if options["pairs"] is not None and (ids or options["given"]):
        raise click.UsageError("--pairs takes its users and items from the file.")
    pair = _parse_user_and_item(ids, options["given"]) if options["pairs"] is None else ()
    with open_for_reading(path, output_format) as db:
        db.predict(*pair, user_column=user, item_column=item, **options)


@main.command()
@click.argument("user", type=ID, required=False)
@list_length_option
@click.option(
    "--method",
    metavar="NAME",
    help=f"One of {', '.join(choices.RANKINGS)}, or a prediction method.",
)
@filter_options
@click.option("--max-per", metavar="COLUMN=N", help="At most N items for each value of a column.")
@given_option
@repeats_option
@click.option("--users", metavar="FILE", help="A list for each user in a file, in its order.")
@click.option("--all", is_flag=True, help="A list for every user.")
@click.option("--save", is_flag=True, help="With --all, write the table `recommendations`.")
@db_option
@output_format_option
def recommend(path: str, output_format: str, **options: Any) -> None:
    """List the top items for USER."""
    with open_for_writing(path) if options["save"] else open_for_reading(path, output_format) as db:
        db.recommend(**options)


@main.command()
@list_length_option
@click.option("--trending", is_flag=True, help="Rank by the share of recent interest.")
@filter_options
@db_option
@output_format_option
def top(path: str, output_format: str, **options: Any) -> None:
    """List the most popular items, without personalisation."""
    with open_for_reading(path, output_format) as db:
        db.top(**options)


@main.command()
@click.argument("item", type=ID, required=False)
@click.option("--user", type=ID, metavar="USER", help="List the users most similar to this one.")
@list_length_option
@click.option("--similarity", metavar="NAME", help=f"One of {', '.join(choices.SIMILARITIES)}.")
@where_option
@click.option("--all", is_flag=True, help="List the related items of every item.")
@db_option
@output_format_option
def similar(path: str, output_format: str, **options: Any) -> None:
    """List the items most similar to ITEM."""
    with open_for_reading(path, output_format) as db:
        db.similar(**options)


@main.command()
@click.argument("item", type=ID)
@list_length_option
@repeats_option
@db_option
@output_format_option
def audience(path: str, output_format: str, **options: Any) -> None:
    """List the users who are most likely to be interested in ITEM."""
    with open_for_reading(path, output_format) as db:
        db.audience(**options)


@main.command()
@click.argument("ids", type=ID, nargs=-1, metavar="[USER] ITEM")
@method_option
@click.option("--ranking", is_flag=True, help="Explain the item's score in `recommend`.")
@given_option
@repeats_option
@db_option
@output_format_option
def explain(ids: tuple[str, ...], path: str, output_format: str, **options: Any) -> None:
    """Show the contributions to a prediction or a recommendation score."""
    user, item = _parse_user_and_item(ids, options["given"])
    with open_for_reading(path, output_format) as db:
        db.explain(user, item, **options)
