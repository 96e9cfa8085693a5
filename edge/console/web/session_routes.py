"""The page's own address, and signing in and out."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from fastapi import APIRouter, Request, Response
from starlette.responses import FileResponse, RedirectResponse

from edge.console.errors import HttpError
from edge.console.web.access import Access
from edge.console.web.sessions import Role, Sessions
from edge.console.workspace import Workspace
from engines.settings import Settings


class SignIn(Settings):
    """A request to sign in, with either password, or with the token where there are none."""

    password: str


def session_routes(
    workspace: Workspace, access: Access, sessions: Sessions, page: Path
) -> APIRouter:
    router = APIRouter()
    flags: dict[str, Any] = {"secure": access.is_encrypted, "httponly": True, "samesite": "strict"}

    def begin_session(secret: str, request: Request, response: Response) -> Role:
        client = request.client.host if request.client else ""
        if access.proxy:  # which adds the last address itself
            client = request.headers.get("x-forwarded-for", client).rpartition(",")[2].strip()
        role, cookie, lifetime_s = sessions.sign_in(secret, client)
        sessions.sign_out(request.state.cookie)  # or it would stay valid with no way to end it
        response.set_cookie(sessions.cookie_name, cookie, lifetime_s, **flags)
        return role

    @router.api_route("/", methods=["GET", "HEAD"])
    async def index(request: Request, token: str | None = None) -> Response:
        if token is None:
            return FileResponse(page)
        response = RedirectResponse("/", 303)  # which takes the token out of the address bar
        if sessions.token and not request.state.role:
            with suppress(HttpError):  # the page then asks for the right one
                begin_session(token, request, response)
        return response

    @router.get("/api/session")
    async def session(request: Request) -> Any:
        role = request.state.role
        return {"role": role, "passwords": not sessions.token, "site": role and workspace.path.stem}

    @router.post("/api/session")
    async def sign_in(body: SignIn, request: Request, response: Response) -> Any:
        return {"role": begin_session(body.password, request, response)}

    @router.delete("/api/session")
    async def sign_out(request: Request, response: Response) -> None:
        sessions.sign_out(request.state.cookie)
        response.delete_cookie(sessions.cookie_name, **flags)

    return router
