"""The checks that every request passes before any route sees it."""

import re

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from edge.console.errors import HttpError
from edge.console.web.access import Access
from edge.console.web.sessions import Sessions

OWN_HEADER = "x-edge-console"  # no other site's page can send it without a preflight, which fails
MAX_BODY_BYTES = 2 * 2**20  # an upload has a limit of its own
MAX_PUBLIC_BODY_BYTES = 4096
UPLOADS = "/api/uploads"

PUBLIC = re.compile(r"/|/static/.*|/api/session")  # the page itself, which holds no data
WATCHERS_MAY_POST = re.compile(r"/api/takes/\w+/prepare|/api/studies/\w+/files")  # change nothing
HEADERS = {
    "content-security-policy": "default-src 'self'; img-src 'self' data:; object-src 'none'; "
    "base-uri 'none'; form-action 'self'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'",
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "cache-control": "no-store",
}


class RequestGuard:
    """Middleware that asks a session of all but PUBLIC paths, and an editor's of any change."""

    def __init__(self, app: ASGIApp, access: Access, sessions: Sessions) -> None:
        self._app, self._access, self._sessions = app, access, sessions

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                if scope["path"].startswith("/static/"):
                    headers["cache-control"] = "no-cache"  # kept, but checked on every use
                for name, value in HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        app, request = self._app, Request(scope)
        try:
            self._check_host(request)
            self._check_origin(request)
            self._check_role(request)
            _check_size(request)
        except HttpError as error:
            app = JSONResponse({"error": str(error)}, error.status, {"connection": "close"})
        await app(scope, receive, send_with_headers)

    def _check_host(self, request: Request) -> None:
        headers = request.headers
        if not self._access.allows_host(headers.get("host", "")):
            raise HttpError(
                421, "the console does not answer to this name; behind a proxy, --proxy"
            )
        if self._access.proxy:
            if headers.get("x-forwarded-proto") != "https":
                raise HttpError(403, f"open {self._access.proxy}, which must set X-Forwarded-Proto")
        elif any(name.startswith(("forwarded", "x-forwarded-", "x-real-ip")) for name in headers):
            raise HttpError(403, "behind a proxy, the console needs --proxy and its two passwords")

    def _check_origin(self, request: Request) -> None:
        """Refuses cross-site requests, except for a link to the page itself."""
        headers = request.headers
        own = self._access.origin(headers["host"])
        foreign = headers.get("sec-fetch-site") in ("cross-site", "same-site")
        if headers.get("origin", own) != own or (foreign and request.scope["path"] != "/"):
            raise HttpError(403, "the console answers only its own page")
        if request.method not in ("GET", "HEAD") and OWN_HEADER not in headers:
            raise HttpError(403, f"a request that changes something needs the header {OWN_HEADER}")

    def _check_role(self, request: Request) -> None:
        path = request.scope["path"]
        request.state.cookie = cookie = request.cookies.get(self._sessions.cookie_name, "")
        request.state.role = role = self._sessions.role(cookie)
        if PUBLIC.fullmatch(path):
            return
        if not role:
            raise HttpError(401, "sign in first")
        reads = request.method in ("GET", "HEAD")
        if role != "edit" and not reads and not WATCHERS_MAY_POST.fullmatch(path):
            raise HttpError(403, "this needs the password for editing")


def _check_size(request: Request) -> None:
    if "transfer-encoding" in request.headers:
        raise HttpError(411, "a request must state its length")
    limit = MAX_PUBLIC_BODY_BYTES if PUBLIC.fullmatch(request.scope["path"]) else MAX_BODY_BYTES
    if request.scope["path"] != UPLOADS and int(request.headers.get("content-length", 0)) > limit:
        raise HttpError(413, f"this request may hold at most {limit} bytes")
