"""Who may reach the service, how fast, and what a browser may do with its answers."""

import base64
import ipaddress
import os
import secrets
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ...streaming.errors import InputError

HEALTH_PATHS = ("/healthz", "/readyz")
MAX_USER_CHARS = 80
BROWSER_RULES = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


@dataclass(frozen=True)
class Tokens:
    full: bytes = b""
    read_only: bytes = b""

    @classmethod
    def for_host(cls, host: str) -> "Tokens":
        """From the environment. Raises InputError unless they make listening on `host` safe."""
        names = "MODEWATCH_TOKEN", "MODEWATCH_READ_TOKEN"
        tokens = cls(*(os.fsencode(os.environ.get(name, "").strip()) for name in names))
        if not tokens and not _is_loopback(host):
            raise InputError(
                f"listening on {host!r} would let other machines read modes and send readings; "
                "set a secret in MODEWATCH_TOKEN, or listen on 127.0.0.1"
            )
        if tokens and tokens.full == tokens.read_only:
            raise InputError(f"{' and '.join(names)} are the same; give each its own secret")
        return tokens

    def __bool__(self) -> bool:
        return bool(self.full or self.read_only)

    def __repr__(self) -> str:
        return "Tokens(...)"


class Caller(NamedTuple):
    name: str
    """As given in a browser's sign-in box, and not checked; or else the caller's address."""
    may_edit: bool
    signed_in: bool


def caller_of(request: Request) -> Caller:
    caller: Caller = request.scope["caller"]
    return caller


class Guard:
    """Refuses a request before any route sees it, and marks every answer with `BROWSER_RULES`."""

    def __init__(self, app: ASGIApp, tokens: Tokens) -> None:
        self._app, self._tokens = app, tokens

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_rules(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(BROWSER_RULES)
            await send(message)

        await self._answerer(scope)(scope, receive, send_with_rules)

    def _answerer(self, scope: Scope) -> ASGIApp:
        headers, tokens = Headers(scope=scope), self._tokens
        host, origin = headers.get("host", ""), headers.get("origin")
        if origin is not None and origin not in (f"http://{host}", f"https://{host}"):
            return _refuse(403, "requests from another site's page are refused")
        # Another site can point its own name at this machine, and then Origin matches Host.
        # It cannot know a token, so with one the service may go by any name.
        if not tokens and not _is_loopback(_host_name(host)):
            return _refuse(403, "use localhost as the host name, or set MODEWATCH_TOKEN")
        user, offered = _credentials(headers.get("authorization", ""))
        may_edit = not tokens or _matches(offered, tokens.full)
        if not may_edit and scope["path"] not in HEALTH_PATHS:
            if not _matches(offered, tokens.read_only):
                return _ask_for_token()
            if scope["method"] not in ("GET", "HEAD"):
                return _refuse(403, "this token can only read")
        scope["caller"] = Caller(
            user[:MAX_USER_CHARS] or scope["client"][0], may_edit, bool(tokens)
        )
        return self._app


def _matches(offered: bytes, token: bytes) -> bool:
    return bool(token) and secrets.compare_digest(offered, token)


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _host_name(host_header: str) -> str:
    try:
        return urlsplit(f"//{host_header}").hostname or ""
    except ValueError:
        return ""


def _credentials(authorization: str) -> tuple[str, bytes]:
    """A Bearer token, or the name and the password of a browser's sign-in box.

    A browser sends that password to this one origin alone. A cookie would go to every port of
    the host, and a token in the address would stay in its history.
    """
    scheme, _, credentials = authorization.partition(" ")
    if scheme.lower() == "bearer":
        return "", credentials.strip().encode("latin-1")  # the header's own bytes
    if scheme.lower() == "basic":
        with suppress(ValueError):
            user, _, password = base64.b64decode(credentials).partition(b":")
            # The name goes into the log of edits, so it must not be the secret typed twice.
            return "" if user == password else user.decode(), password
    return "", b""


def _ask_for_token() -> Response:
    response = _refuse(
        401, "send the token as 'Authorization: Bearer TOKEN', or as the password in a browser"
    )
    response.headers.append("WWW-Authenticate", 'Basic realm="Modewatch", charset="UTF-8"')
    response.headers.append("WWW-Authenticate", 'Bearer realm="Modewatch"')
    return response


def _refuse(status_code: int, detail: str) -> Response:
    return JSONResponse({"detail": detail}, status_code)


MAX_PER_S = 1000  # 10,000 intersections that each send for themselves, every 10 s
MAX_BURST = 10_000  # and all on the same second


class RateLimit:
    """A token bucket. Use it from one thread."""

    def __init__(self) -> None:
        self._tokens, self._time = float(MAX_BURST), time.monotonic()

    def allows(self) -> bool:
        before, self._time = self._time, time.monotonic()
        self._tokens = min(self._tokens + MAX_PER_S * (self._time - before), MAX_BURST)
        allowed = self._tokens >= 1
        self._tokens -= allowed
        return allowed
