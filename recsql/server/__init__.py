"""The public API over HTTP. Nothing else in recsql imports FastAPI or uvicorn."""

try:
    import fastapi  # noqa: F401
    import uvicorn  # noqa: F401
except ImportError:
    from recsql.errors import RecsqlError

    raise RecsqlError(
        "The server requires `pip install '.[serve]'` in recsql's source directory."
    ) from None

from recsql.server.app import run_server

__all__ = ["run_server"]
