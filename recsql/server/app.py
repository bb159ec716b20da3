"""Runs the HTTP server: opens the file and the socket, and closes both on shutdown."""

import io
import logging
import os
import signal
import socket
from contextlib import suppress
from pathlib import Path

import sqlglot  # noqa: F401 (preloaded, so that its import does not count toward a timeout)
import uvicorn

import recsql
from recsql import RecsqlError, Rows, formatters
from recsql.server import middleware
from recsql.server.background_tasks import logger, run_background_tasks
from recsql.server.routes import Routes

TOKEN_VARIABLE = "RECSQL_TOKEN"
_SHUTDOWN_GRACE_SECONDS = 60  # beyond the request timeout, for a write in progress to finish


def run_server(
    path: str | None, host: str, port: int, timeout: float, publish: Path | None
) -> None:
    """Serve the file at `path` until SIGTERM or Ctrl-C."""
    token = os.environ.get(TOKEN_VARIABLE, "").strip() or None
    is_local = middleware.is_loopback(host)
    if not (token or is_local):
        raise RecsqlError(
            f"Other machines can reach {host!r}, so set {TOKEN_VARIABLE} to a long secret."
        )
    # uvicorn raises the signal again when it has stopped, and the file must then still be closed.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    logger.setLevel(logging.INFO)
    with (
        suppress(KeyboardInterrupt),
        _create_listener(host, port) as listener,
        _open_recommender(path, timeout) as db,
        run_background_tasks(db, publish) as on_write,
    ):
        config = uvicorn.Config(
            middleware.RequestGuard(
                Routes(db, timeout, on_write).create_app(), token, is_local, timeout
            ),
            http="h11",  # unlike httptools, it limits the size of the request headers
            ws="none",
            lifespan="off",
            log_level="error",
            proxy_headers=False,
            headers=[("X-Content-Type-Options", "nosniff"), ("Cache-Control", "no-store")],
            timeout_graceful_shutdown=int(timeout) + _SHUTDOWN_GRACE_SECONDS,
        )
        address = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        db.announce_address(address)
        logger.info("Serving at %s", address)
        uvicorn.Server(config).run([listener])


def _open_recommender(path: str | None, timeout: float) -> recsql.Recommender[str]:
    """Open the file, logging any warning such as a format upgrade. Afterwards log only errors."""
    db = recsql.connect(path, time_limit=timeout, answer=_format_json)
    # Messages about requests would be a record of users, which `forget` could not delete.
    logging.getLogger("recsql").setLevel(logging.ERROR)
    return db


def _format_json(rows: Rows) -> str:
    formatters.WRITERS["json"](rows, text := io.StringIO())
    return text.getvalue()


def _create_listener(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    listener = socket.create_server((host, port), family=family)
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
