"""Cameras on loopback that have a private certificate, or ask for a digest of the password."""

import hashlib
import re
import socket
import ssl
import subprocess
import threading
from base64 import b64encode
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import StreamRequestHandler, ThreadingTCPServer
from typing import NamedTuple
from urllib.request import parse_http_list, parse_keqv_list

import yaml

from tests.support.cameras.videos import PASSWORD, USER, Publisher, RtspServer
from tests.support.ports import free_port

REALM, NONCE = "camera", "5f1c0a7e"


class Certificate(NamedTuple):
    pem: object
    key: object


def self_signed(folder, file, name="localhost"):
    made = Certificate(folder / f"{file}.pem", folder / f"{file}.key")
    request = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
    request += ["-nodes", "-subj", f"/CN={name}", "-out", made.pem, "-keyout", made.key]
    subprocess.run(request, check=True, capture_output=True)
    return made


def challenges(schemes):
    """A `WWW-Authenticate` value for each of `Basic` and the digest's algorithms."""
    digest = f'Digest realm="{REALM}", nonce="{NONCE}", qop="auth", algorithm='
    return [f'Basic realm="{REALM}"' if one == "Basic" else digest + one for one in schemes]


def is_authorized(method, authorization, schemes):
    """Checks an `Authorization` value as RFC 7616 says."""
    if not authorization.startswith("Digest "):
        basic = "Basic " + b64encode(f"{USER}:{PASSWORD}".encode()).decode()
        return "Basic" in schemes and authorization == basic
    given = parse_keqv_list(parse_http_list(authorization[7:]))
    if (algorithm := given.get("algorithm", "MD5")) not in schemes:
        return False

    def digest(*parts):
        return hashlib.new(algorithm.replace("-", ""), ":".join(parts).encode()).hexdigest()

    secret, request = digest(USER, REALM, PASSWORD), digest(method, given["uri"])
    return given["response"] == digest(secret, NONCE, given["nc"], given["cnonce"], "auth", request)


class _Running:
    daemon_threads = True

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """Clients hang up, as when they refuse a certificate."""


class WebServer(_Running, ThreadingHTTPServer):
    """Serves a folder. It keeps each request's path and `Authorization`."""

    def __init__(self, folder, certificate=None, schemes=(), redirects=None):
        super().__init__(("127.0.0.1", 0), _WebRequest)
        self.folder, self.schemes, self.redirects = folder, schemes, redirects or {}
        self.url, self.requests = f"http://localhost:{self.server_port}", []
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*certificate)
            self.socket = context.wrap_socket(self.socket, server_side=True)
            self.url = self.url.replace("http", "https")


class _WebRequest(BaseHTTPRequestHandler):
    def do_GET(self):
        server, given = self.server, self.headers.get("Authorization", "")
        server.requests.append((self.path, given))
        file = server.folder / self.path.partition("?")[0].lstrip("/")
        if server.schemes and not is_authorized("GET", given, server.schemes):
            self._answer(401, [("WWW-Authenticate", one) for one in challenges(server.schemes)])
        elif self.path in server.redirects:
            self._answer(302, [("Location", server.redirects[self.path])])
        elif not file.is_file():
            self._answer(404)
        elif part := re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", "")):
            first, last, whole = int(part[1]), int(part[2]), file.read_bytes()
            header = "Content-Range", f"bytes {first}-{last}/{len(whole)}"
            self._answer(206, [header], whole[first : last + 1])
        else:
            self._answer(200, body=file.read_bytes())

    def _answer(self, status, headers=(), body=b""):
        self.send_response(status)
        for header in (*headers, ("Content-Length", len(body)), ("Connection", "close")):
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class DigestGate(_Running, ThreadingTCPServer):
    """Stands before an open RTSP server, and asks for a digest that MediaMTX does not offer."""

    def __init__(self, port, schemes):
        super().__init__(("127.0.0.1", 0), _RtspRequests)
        self.behind, self.schemes, self.failures = port, schemes, 0
        self.url = f"rtsp://127.0.0.1:{self.server_address[1]}/camera"


class _RtspRequests(StreamRequestHandler):
    def handle(self):
        with socket.create_connection(("127.0.0.1", self.server.behind)) as behind:
            threading.Thread(target=self._pass_back, args=[behind], daemon=True).start()
            while first := self.rfile.read(1):
                if first == b"$":  # an RTCP report, which has its length
                    self.rfile.read(int.from_bytes(self.rfile.read(3)[1:], "big"))
                    continue
                request = first.decode()
                while (line := self.rfile.readline()).strip():
                    request += line.decode()
                self._pass_on(request, behind)
            behind.shutdown(socket.SHUT_RDWR)

    def _pass_on(self, request, behind):
        method, given = request.split()[0], re.search(r"Authorization: (.*)\r\n", request)
        if method == "OPTIONS" or (given and is_authorized(method, given[1], self.server.schemes)):
            behind.sendall((request.replace(given[0], "") if given else request).encode() + b"\r\n")
            return
        self.server.failures += bool(given)
        lines = ["RTSP/1.0 401 Unauthorized", re.search(r"CSeq: \d+", request)[0]]
        lines += [f"WWW-Authenticate: {one}" for one in challenges(self.server.schemes)]
        self.wfile.write("\r\n".join([*lines, "", ""]).encode())

    def _pass_back(self, behind):
        with suppress(OSError):
            while data := behind.recv(1 << 16):
                self.request.sendall(data)


@contextmanager
def mediamtx(folder, certificate=None, **settings):
    """A running camera. With a certificate, it also has `hls_url` and `rtsps_url`."""
    server, file = RtspServer(folder), folder / "mediamtx.yml"
    if certificate:
        hls, rtsps = free_port(), free_port()
        server.hls_url = f"https://localhost:{hls}/camera/index.m3u8"
        server.rtsps_url = f"rtsps://localhost:{rtsps}/camera"
        settings |= {"hls": True, "hlsAddress": f"127.0.0.1:{hls}", "hlsEncryption": True}
        settings |= {"hlsAlwaysRemux": True, "hlsSegmentDuration": "500ms"}
        settings |= {"rtspEncryption": "optional", "rtspsAddress": f"127.0.0.1:{rtsps}"}
        for protocol in ("hls", "rtsp"):
            settings[f"{protocol}ServerCert"], settings[f"{protocol}ServerKey"] = map(
                str, certificate
            )
    file.write_text(yaml.safe_dump(yaml.safe_load(file.read_text()) | settings))
    server.start()
    publisher = Publisher(server.url)
    publisher.start()
    try:
        yield server
    finally:
        publisher.done.set()
        server.kill()
        publisher.join()
