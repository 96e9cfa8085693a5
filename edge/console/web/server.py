"""Serves an application until Ctrl-C or SIGTERM."""

import logging
import socket
import ssl

import uvicorn
from starlette.types import ASGIApp

from edge.console.web.access import Access
from engines.errors import InputError


class WebServer:
    """An HTTP server that binds its port at once, so that nothing else starts if that fails."""

    def __init__(self, access: Access, port: int) -> None:
        self._access, host = access, access.host.strip("[]")
        if access.certificate:
            try:
                context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
                context.load_cert_chain(access.certificate, access.private_key, password="")
            except OSError as error:
                raise InputError(
                    f"{access.certificate} and {access.private_key} are no certificate and its key "
                    f"({error.strerror}): give PEM files with no passphrase"
                ) from error
        try:
            family = socket.AF_INET6 if ":" in host else socket.AF_INET
            self._socket = socket.create_server((host, port), family=family)
        except OSError as error:
            raise InputError(
                f"cannot listen on {host}:{port} ({error.strerror}): choose another --port"
            ) from error
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        name = socket.gethostname() if host in ("0.0.0.0", "::") else host
        port = self._socket.getsockname()[1]
        self.url = access.origin(f"[{name}]:{port}" if ":" in name else f"{name}:{port}")

    def serve(self, app: ASGIApp) -> None:
        logging.getLogger("uvicorn.error").setLevel(logging.ERROR)
        config = uvicorn.Config(
            app,
            ssl_certfile=self._access.certificate,
            ssl_keyfile=self._access.private_key,
            log_config=None,
            access_log=False,
            server_header=False,
            proxy_headers=False,
            lifespan="off",
            ws="none",
            timeout_graceful_shutdown=2,
        )
        uvicorn.Server(config).run([self._socket])
