"""ASGI middleware that checks a request's authorization and size before it reaches a route."""

import asyncio
import ipaddress
import secrets
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from recsql import formatters
from recsql.server import limits

# A web page can post a form or plain text to any address, but these types need a CORS preflight.
_ALLOWED_MEDIA_TYPES = ("application/json", "text/csv")
_TOO_LARGE = (
    413,
    f"The body exceeds {limits.MAX_BODY_BYTES >> 20} MiB. Split the rows over several requests.",
)
_OVERLOADED = 503, "The server is overloaded, so the request was not executed. Try again."
_HEADERS_BY_STATUS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}


def make_error_response(status: int, message: object) -> JSONResponse:
    text = (
        formatters.escape_control_characters(str(message))
        .encode(errors="backslashreplace")
        .decode()
    )
    return JSONResponse({"detail": text}, status, _HEADERS_BY_STATUS.get(status))


def is_loopback(host: str | None) -> bool:
    with suppress(ValueError):
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    return False


def get_media_type(headers: Headers) -> str:
    return headers.get("content-type", "").partition(";")[0].strip().lower()


@dataclass
class RequestGuard:
    app: ASGIApp
    token: str | None
    is_local: bool
    timeout_seconds: float
    request_count: int = 0
    body_bytes: int = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Reject the request, or pass it to `app` with its whole body in `scope["body"]`."""
        request, body = Request(scope, receive), bytearray()
        self.request_count += 1
        try:
            rejection = self._check_authorization(request.headers) or self._check_limits(request)
            if rejection := rejection or await self._read_body(request, body):
                await make_error_response(*rejection)(scope, receive, send)
            else:
                await self.app({**scope, "body": body}, receive, send)
        finally:
            self.request_count -= 1
            self.body_bytes -= len(body)

    def _check_authorization(self, headers: Headers) -> tuple[int, str] | None:
        host = headers.get("host", "")
        # DNS rebinding can point a page's domain at this machine, but Host then names that domain.
        if self.is_local and not is_loopback(_parse_hostname(host)):
            return 403, "This server accepts requests only to localhost and loopback addresses."
        is_same_origin = headers.get("origin") in (None, f"http://{host}", f"https://{host}")
        if not is_same_origin or headers.get("sec-fetch-site") in ("cross-site", "same-site"):
            return 403, "This server rejects cross-origin requests from web pages."
        scheme, _, credentials = headers.get("authorization", "").partition(" ")
        if self.token and not (
            scheme.lower() == "bearer"
            and secrets.compare_digest(credentials.encode("latin-1"), self.token.encode())
        ):
            return 401, "Send the server's token, as `Authorization: Bearer TOKEN`."
        return None

    def _check_limits(self, request: Request) -> tuple[int, str] | None:
        if request.method == "POST" and get_media_type(request.headers) not in _ALLOWED_MEDIA_TYPES:
            return 415, f"Content-Type must be {' or '.join(_ALLOWED_MEDIA_TYPES)}."
        if int(request.headers.get("content-length", 0)) > limits.MAX_BODY_BYTES:
            return _TOO_LARGE
        return _OVERLOADED if self.request_count > limits.MAX_CONCURRENT_REQUESTS else None

    async def _read_body(self, request: Request, body: bytearray) -> tuple[int, str] | None:
        try:
            async with asyncio.timeout(self.timeout_seconds):
                async for chunk in request.stream():
                    body += chunk
                    self.body_bytes += len(chunk)
                    if len(body) > limits.MAX_BODY_BYTES:
                        return _TOO_LARGE
                    if chunk and self.body_bytes > limits.MAX_CONCURRENT_BODY_BYTES:
                        return _OVERLOADED
        except (TimeoutError, ClientDisconnect):
            return 408, f"The body took over {self.timeout_seconds:g} seconds to arrive."
        return None


def _parse_hostname(host: str) -> str | None:
    with suppress(ValueError):
        return None if "@" in host or "/" in host else urlsplit(f"//{host}").hostname
    return None
