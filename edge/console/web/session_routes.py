"""Signing in and out."""

from typing import Any

from fastapi import APIRouter, Request, Response

from edge.console.web.access import SESSION_LIFETIME_S, Access, Sessions
from edge.console.web.guard import COOKIE
from edge.console.workspace import Workspace
from engines.settings import Settings


class SignIn(Settings):
    """A request to sign in, with the password for watching or for editing."""

    password: str


def session_routes(workspace: Workspace, access: Access, sessions: Sessions) -> APIRouter:
    router = APIRouter(prefix="/api/session")

    @router.get("")
    async def session(request: Request) -> Any:
        role = request.state.role
        return {
            "role": role,
            "passwords": sessions.requires_password,
            "site": role and workspace.path.stem,
        }

    @router.post("")
    async def sign_in(body: SignIn, request: Request, response: Response) -> Any:
        client = request.client.host if request.client else ""
        if access.proxy:  # which adds the last address itself
            client = request.headers.get("x-forwarded-for", client).rpartition(",")[2].strip()
        role, cookie = sessions.sign_in(body.password, client)
        response.set_cookie(
            COOKIE,
            cookie,
            SESSION_LIFETIME_S[role],
            secure=access.is_encrypted,
            httponly=True,
            samesite="strict",
        )
        return {"role": role}

    @router.delete("")
    async def sign_out(response: Response) -> None:
        response.delete_cookie(COOKIE, secure=access.is_encrypted, httponly=True, samesite="strict")

    return router
