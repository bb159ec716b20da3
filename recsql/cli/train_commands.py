"""Commands that train, evaluate and tune the models."""

from pathlib import Path
from typing import Any

import click

from recsql import choices
from recsql.cli.common import (
    db_option,
    list_length_option,
    main,
    open_for_reading,
    open_for_writing,
    output_format_option,
)

seed_option = click.option(
    "--seed", default=0, show_default=True, type=click.IntRange(0, 2**31 - 1)
)


@main.command()
@click.option(
    "--method",
    default="blend",
    type=click.Choice(choices.TRAINED_METHODS),
    help="mf skips the blend.",
)
@seed_option
@db_option
def train(method: str, seed: int, path: str) -> None:
    """Fit mf and blend."""
    with open_for_writing(path) as db:
        db.train(method, seed)


@main.command()
@click.option("--method", multiple=True, metavar="NAME", help="Repeatable.  [default: all]")
@click.option("--test", metavar="FILE", help="Test on this file's ratings.")
@click.option(
    "--test-size", type=float, metavar="SHARE", help="Hold out this share.  [default: 0.2]"
)
@click.option("--folds", type=int, help="Cross-validate over this many folds.")
@click.option("--by-time", is_flag=True, help="Hold out the latest ratings.")
@click.option("--all-but-one", is_flag=True, help="Hide each rating of unseen users in turn.")
@list_length_option
@click.option("--relevant", type=float, metavar="RATING", help="The minimum rating of a hit.")
@click.option("--ranked-users", type=click.IntRange(min=1), help="Evaluate this many users' lists.")
@click.option("--sweep", metavar="NAME[=A,B,...]", help=f"Vary {', '.join(choices.SWEEPS)}.")
@click.option("--plot", type=click.Path(dir_okay=False, path_type=Path), help="Plot the result.")
@seed_option
@db_option
@output_format_option
def evaluate(path: str, output_format: str, **options: Any) -> None:
    """Compare methods on held-out ratings."""
    with open_for_reading(path, output_format) as db:
        db.evaluate(**options)


@main.command()
@click.option("--seconds", default=60.0, show_default=True, help="The time budget.")
@seed_option
@db_option
@output_format_option
def tune(seconds: float, seed: int, path: str, output_format: str) -> None:
    """Search methods and settings, and store the best."""
    with open_for_writing(path, output_format) as db:
        db.tune(seconds, seed)
