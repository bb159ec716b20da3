"""Helpers that the server tests share."""

import os
import subprocess
import sys
from contextlib import contextmanager

import httpx

ENDLESS_QUERY = "SELECT sum(range) FROM range(1000000000000)"


def make_rating_record(user, item, value, time=None):
    return {"user_id": user, "item_id": item, "rating": value, "rated_at": time}


@contextmanager
def run_server(*options, token=""):
    """Start `recsql serve` on a free port and yield an HTTP client, which has its `process`."""
    command = [sys.executable, "-m", "recsql", "serve", "--port", "0", *map(str, options)]
    environment = os.environ | {"RECSQL_TOKEN": token}
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment) as process:
        try:
            address = process.stderr.readline().removeprefix("Serving at ").strip()
            with httpx.Client(base_url=address, timeout=60, trust_env=False) as client:
                client.process = process
                yield client
        finally:
            process.terminate()
        assert process.stderr.read() == ""
