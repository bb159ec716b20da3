"""Commands that export models, import them, or compute them on Spark."""

from pathlib import Path
from typing import Any

import click

from recsql import choices
from recsql.cli.common import (
    combine_options,
    db_option,
    list_length_option,
    main,
    method_option,
    open_for_reading,
    open_for_writing,
)

layout_options = combine_options(
    click.option(
        "--only",
        multiple=True,
        type=click.Choice(choices.RELATIONS),
        help="A relation to write. Repeatable.",
    ),
    list_length_option,
    click.option("--replace", is_flag=True, help="Replace a directory of earlier output."),
)


@main.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.option(
    "--parquet", "as_parquet", is_flag=True, help="Write Parquet directories, as `spark` does."
)
@layout_options
@db_option
def export(
    file: Path, as_parquet: bool, only: tuple[str, ...], n: int, replace: bool, path: str
) -> None:
    """Write a compact, self-contained copy."""
    if only and not as_parquet:
        raise click.UsageError("--only requires --parquet.")
    with open_for_reading(path) as db:
        if as_parquet:
            db.export_parquet(file, only, n, replace)
        else:
            db.export(file)


@main.command("import")
@click.argument("directory", metavar="FOLDER", type=click.Path(path_type=Path))
@click.option("--replace", is_flag=True, help="Replace the stored ratings or events.")
@db_option
def import_models(directory: Path, replace: bool, path: str) -> None:
    """Import the output of `spark` into the file, without recomputing it."""
    with open_for_writing(path, create=True) as db:
        db.import_models(directory, replace)


@main.command()
@click.argument("ratings")
@click.argument("output_directory", metavar="OUT")
@click.option("--master", metavar="URL", help="Such as 'local[*]' or spark://host:7077.")
@click.option("--pairs", metavar="FILE", help="Parquet pairs to predict, into OUT/predictions.")
@method_option
@layout_options
@click.option("--skip-bad", is_flag=True, help="Skip invalid rows, and count them.")
@click.option("--implicit", is_flag=True, help="Rows are events, not ratings.")
@click.option(
    "--set", "assignments", multiple=True, metavar="NAME=VALUE", help="A setting, as in `config`."
)
@click.option("--db", hidden=True, expose_value=False)
def spark(
    ratings: str,
    output_directory: str,
    master: str | None,
    assignments: tuple[str, ...],
    **options: Any,
) -> None:
    """Run the same SQL on Spark, from Parquet to Parquet directories under OUT."""
    from recsql.spark import run_in_new_session

    settings = {name: value for name, _, value in (text.partition("=") for text in assignments)}
    run_in_new_session(master, ratings, output_directory, settings, **options)
