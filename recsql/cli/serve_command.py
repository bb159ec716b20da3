"""The command that runs the HTTP server."""

from pathlib import Path
from typing import Any

import click

from recsql.cli.common import db_option, main


@main.command()
@click.option("--port", default=8000, show_default=True, type=click.IntRange(0, 65535))
@click.option(
    "--host",
    default="127.0.0.1",
    show_default=True,
    help="A non-loopback host requires $RECSQL_TOKEN.",
)
@click.option(
    "--timeout",
    default=10.0,
    show_default=True,
    type=click.FloatRange(0, 3600, min_open=True),
    help="The timeout of a request, in seconds.",
)
@click.option(
    "--publish",
    type=click.Path(dir_okay=False, path_type=Path),
    help="An export to update after writes.",
)
@db_option
def serve(**options: Any) -> None:
    """Serve queries and accept new rows over HTTP."""
    from recsql.server import run_server

    run_server(**options)
