"""The HTTP routes, each of which calls a method of `Recommender`."""

import asyncio
import json
from collections import Counter
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib.metadata import version
from typing import Annotated, Any

from fastapi import FastAPI, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, ValidationError

from recsql import OutOfTimeError, Recommender, RecsqlError, UsageError, choices
from recsql.errors import ResourceExhaustedError
from recsql.server import charsets, middleware, schemas
from recsql.server.batcher import RequestBatcher
from recsql.server.middleware import make_error_response

_MAX_CONCURRENT_QUERIES = 16
_LIST_BATCH_TIMEOUT_SECONDS = 0.25
_STATUS_BY_ERROR_TYPE = {
    charsets.UnsupportedCharsetError: 415,
    UsageError: 400,
    OutOfTimeError: 503,
    ResourceExhaustedError: 503,
    RecsqlError: 422,
}
_QUERY_SCHEMAS: dict[str, type[schemas.Arguments]] = {
    "recommend": schemas.Recommend,
    "predict": schemas.Predict,
    "similar": schemas.Similar,
    "explain": schemas.Explain,
    "top": schemas.Top,
    "audience": schemas.Audience,
    "status": schemas.Arguments,
}
_REMOVAL_SCHEMAS: dict[str, type[schemas.Arguments]] = {
    "unrate": schemas.Unrate,
    "forget": schemas.Forget,
}


class ErrorResponse(BaseModel):
    detail: str


class Routes:
    """The routes for `db`, whose methods must return JSON. Calls `on_write` after each write."""

    def __init__(
        self, db: Recommender[str], timeout_seconds: float, on_write: Callable[[], None]
    ) -> None:
        self._db, self._timeout_seconds, self._on_write = db, timeout_seconds, on_write
        self._query_executor = ThreadPoolExecutor(_MAX_CONCURRENT_QUERIES, "query")
        self._list_batcher = RequestBatcher(
            self._recommend_each, self._query_executor, _LIST_BATCH_TIMEOUT_SECONDS
        )
        self._write_batcher = RequestBatcher(
            self._run_write_batch, ThreadPoolExecutor(None, "write"), None
        )

    def create_app(self) -> FastAPI:
        error_responses: dict[int | str, Any] = {
            "4XX": {"model": ErrorResponse},
            503: {"model": ErrorResponse},
        }
        # The documentation pages are disabled, as they load third-party scripts.
        app = FastAPI(
            title="recsql",
            version=version("recsql"),
            docs_url=None,
            redoc_url=None,
            redirect_slashes=False,
            generate_unique_id_function=lambda route: route.name,
            responses=error_responses,
        )
        for method_name, schema in _QUERY_SCHEMAS.items():
            app.get(f"/{method_name}", **self._describe_route(method_name))(
                self._create_query_handler(method_name, schema)
            )
        for table in choices.COLUMNS:
            body = schemas.describe_table_body(table)
            handle_request = self._create_append_handler(table)
            app.post(f"/{table}", name=f"add_{table}", openapi_extra=body)(handle_request)
        for method_name, schema in _REMOVAL_SCHEMAS.items():
            body = schemas.describe_request_body(schema.model_json_schema())
            handle_request = self._create_removal_handler(method_name, schema)
            app.post(f"/{method_name}", openapi_extra=body, **self._describe_route(method_name))(
                handle_request
            )
        for error_type in (RecsqlError, RequestValidationError, ValidationError, TimeoutError):
            app.add_exception_handler(error_type, self._handle_error)
        return app

    def _describe_route(self, method_name: str) -> dict[str, Any]:
        summary_line = (getattr(self._db, method_name).__doc__ or "").partition("\n")[0]
        return {"name": method_name, "description": summary_line}

    def _create_query_handler(
        self, method_name: str, schema: type[schemas.Arguments]
    ) -> Callable[..., Any]:
        async def handle_request(
            request: Request,
            arguments: Annotated[schema, Query()],  # type: ignore[valid-type]
        ) -> Response:
            names = (name for name, _ in request.query_params.multi_items())
            _validate_unique(
                name for name in names if not isinstance(getattr(arguments, name, None), tuple)
            )
            async with asyncio.timeout(self._timeout_seconds):
                result_json = await self._run_query(method_name, arguments)
            return Response(result_json, media_type="application/json")

        return handle_request

    async def _run_query(self, method_name: str, arguments: schemas.Arguments) -> Any:
        if isinstance(arguments, schemas.Recommend) and arguments.user and not arguments.given:
            options = tuple(pair for pair in arguments if pair[0] not in ("user", "given"))
            return await self._list_batcher.submit_request(
                options, arguments.user, self._timeout_seconds
            )
        call = partial(getattr(self._db, method_name), **dict(arguments))
        return await asyncio.wrap_future(self._query_executor.submit(call))

    def _recommend_each(self, options: tuple[tuple[str, Any], ...], users: list[str]) -> list[str]:
        return self._db.recommend_each(users, **dict(options))

    def _create_append_handler(self, table: str) -> Callable[..., Any]:
        async def handle_request(request: Request) -> dict[str, int | list[str]]:
            body = _get_body(request)
            batch = (
                body
                if middleware.get_media_type(request.headers) == "text/csv"
                else _parse_json(body)
            )
            count = await self._write_batcher.submit_request(table, batch, self._timeout_seconds)
            added_columns = getattr(count, "added_columns", None)
            return {"stored": count} | ({"added_columns": added_columns} if added_columns else {})

        return handle_request

    def _create_removal_handler(
        self, method_name: str, schema: type[schemas.Arguments]
    ) -> Callable[..., Any]:
        async def handle_request(request: Request) -> dict[str, int]:
            arguments = schema.model_validate_json(body := _get_body(request))
            pairs = json.loads(body, object_pairs_hook=list, parse_int=str)
            _validate_unique(name for name, _ in pairs)
            return {
                "removed": await self._write_batcher.submit_request(
                    method_name, arguments, self._timeout_seconds
                )
            }

        return handle_request

    def _run_write_batch(self, name: str, requests: list[Any]) -> list[int | RecsqlError]:
        try:
            if name in choices.COLUMNS:
                return self._db.add(name, *requests)
            return [self._run_removal(name, arguments) for arguments in requests]
        finally:
            self._on_write()

    def _run_removal(self, method_name: str, arguments: schemas.Arguments) -> int | RecsqlError:
        try:
            return int(getattr(self._db, method_name)(**dict(arguments)))
        except RecsqlError as error:
            return error

    async def _handle_error(self, request: Request, error: Exception) -> Response:
        if isinstance(error, RequestValidationError | ValidationError):
            first_error = error.errors()[0]
            name = next((part for part in first_error["loc"] if part != "query"), "The body")
            return make_error_response(400, f"{name}: {first_error['msg']}.")
        if isinstance(error, TimeoutError):
            limit = f"the limit of {self._timeout_seconds:g} seconds"
            return make_error_response(503, f"The request exceeded {limit}, and changed nothing.")
        return make_error_response(
            next(
                status
                for error_type, status in _STATUS_BY_ERROR_TYPE.items()
                if isinstance(error, error_type)
            ),
            error,
        )


def _validate_unique(parameter_names: Iterable[str]) -> None:
    for name, count in Counter(parameter_names).items():
        if count > 1:
            raise UsageError(f"{name}: given {count} times, but may be given only once.")


def _get_body(request: Request) -> bytes:
    return charsets.transcode_body(bytes(request.scope["body"]), request.headers["content-type"])


def _parse_json(body: bytes) -> object:
    """Parse `body`, keeping numbers as text so that no id loses precision."""
    try:
        return json.loads(body, parse_int=str, parse_float=lambda text: text.removesuffix(".0"))
    except (ValueError, RecursionError) as error:
        raise UsageError(f"The body is not JSON: {error}.") from None
