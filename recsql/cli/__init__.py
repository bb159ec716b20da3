"""The command line. Each `*_commands` module registers its commands on `main`."""

from recsql.cli import (
    admin_commands,
    export_commands,
    query_commands,
    serve_command,
    train_commands,
    write_commands,
)
from recsql.cli.common import main

__all__ = [
    "admin_commands",
    "export_commands",
    "main",
    "query_commands",
    "serve_command",
    "train_commands",
    "write_commands",
]
