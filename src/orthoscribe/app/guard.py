"""Keeps other sites, other users of the machine and oversized requests away from the project."""

import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse, PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_MOST_BYTES = 64 * 2**20  # of a request
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'; base-uri 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class Guard:
    """Serves `app` under /TOKEN/ alone, to this host and origin alone.

    The token is in the path, not in a cookie, because browsers send cookies to every port of a host.
    """

    def __init__(self, app: ASGIApp, port: int) -> None:
        self._app = app
        suffixes = (":80", "") if port == 80 else (f":{port}",)
        self._hosts = {name + suffix for name in ("127.0.0.1", "localhost") for suffix in suffixes}
        self._token = secrets.token_urlsafe(18)
        ticket = secrets.token_urlsafe(18)
        self._ticket: str | None = ticket
        self.url = f"http://127.0.0.1:{port}/{self._token}/"
        # A browser's command line is open to all users, so it gets an address that works once.
        self.launch_url = f"http://127.0.0.1:{port}/{ticket}/"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        answer = self._refusal(scope) or self._app
        await answer({**scope, "root_path": f"/{self._token}"}, receive, send_guarded)

    def _refusal(self, scope: Scope) -> Response | None:
        headers = Headers(scope=scope)
        host = headers.get("host")
        if host not in self._hosts or headers.get("origin", f"http://{host}") != f"http://{host}":
            return PlainTextResponse("orthoscribe answers only its own page.", 403)
        given, slash, _ = scope["path"][1:].partition("/")
        if secrets.compare_digest(given.encode(), self._token.encode()):
            return _oversized(headers) if slash else RedirectResponse(self.url)
        if self._ticket and secrets.compare_digest(given.encode(), self._ticket.encode()):
            self._ticket = None
            return RedirectResponse(self.url)
        return PlainTextResponse("Use the whole address that orthoscribe printed when it started.", 403)


def _oversized(headers: Headers) -> Response | None:
    """Judged before any of the body is read, so one that does not state its length is refused too."""
    if "transfer-encoding" not in headers and int(headers.get("content-length", 0)) <= _MOST_BYTES:
        return None
    message = f"A request must state its length, which may be up to {_MOST_BYTES // 2**20} MB."
    return JSONResponse({"message": message, "kind": "TooLarge"}, 413)
