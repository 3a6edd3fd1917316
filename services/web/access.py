"""Who may reach the service, and what a browser may do with its answers."""

import base64
import ipaddress
import secrets
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ...streaming.errors import InputError

HEALTH_PATHS = ("/healthz", "/readyz")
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


def check_address(host: str, token: str | None) -> None:
    """Raise InputError if listening on `host` would open the service to others without a token."""
    if not token and not _is_loopback(host):
        raise InputError(
            f"listening on {host!r} would let other machines read modes and send readings; "
            "set a secret in MODEWATCH_TOKEN, or listen on 127.0.0.1"
        )


class Guard:
    """Refuses a request before any route sees it, and marks every answer with `BROWSER_RULES`."""

    def __init__(self, app: ASGIApp, *, token: str | None) -> None:
        self._app = app
        self._token = token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_rules(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(BROWSER_RULES)
            await send(message)

        answer = self._refusal(scope["path"], Headers(scope=scope)) or self._app
        await answer(scope, receive, send_with_rules)

    def _refusal(self, path: str, headers: Headers) -> Response | None:
        host, origin = headers.get("host", ""), headers.get("origin")
        if origin is not None and origin not in (f"http://{host}", f"https://{host}"):
            return _refuse(403, "requests from another site's page are refused")
        if not self._token:
            # Another site can point its own name at this machine, and then Origin matches Host.
            # It cannot know a token, so with one the service may go by any name.
            if not _is_loopback(_host_name(host)):
                return _refuse(403, "use localhost as the host name, or set MODEWATCH_TOKEN")
        elif path not in HEALTH_PATHS:
            offered = _offered_token(headers.get("authorization", ""))
            if not secrets.compare_digest(offered, self._token.encode()):
                return _ask_for_token()
        return None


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


def _offered_token(authorization: str) -> bytes:
    """A Bearer token, or the password of a browser's sign-in box.

    A browser sends that password to this one origin alone. A cookie would go to every port of
    the host, and a token in the address would stay in its history.
    """
    scheme, _, credentials = authorization.partition(" ")
    if scheme.lower() == "bearer":
        return credentials.strip().encode("latin-1")  # the header's own bytes
    if scheme.lower() == "basic":
        try:
            return base64.b64decode(credentials).partition(b":")[2]
        except ValueError:
            return b""
    return b""


def _ask_for_token() -> Response:
    response = _refuse(
        401, "send the token as 'Authorization: Bearer TOKEN', or as the password in a browser"
    )
    response.headers.append("WWW-Authenticate", 'Basic realm="Modewatch", charset="UTF-8"')
    response.headers.append("WWW-Authenticate", 'Bearer realm="Modewatch"')
    return response


def _refuse(status_code: int, detail: str) -> Response:
    return JSONResponse({"detail": detail}, status_code)
