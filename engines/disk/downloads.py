"""Downloads a file whose SHA-256 is known, from a Python index, an npm registry or an address."""

import hashlib
import logging
import netrc
import ssl
from base64 import b64encode
from collections.abc import Iterator
from contextlib import suppress
from html.parser import HTMLParser
from http.client import HTTPException
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import SplitResult, unquote, urljoin, urlsplit
from urllib.request import HTTPSHandler, ProxyHandler, Request, build_opener

from engines.disk.package_indexes import PackageIndexes

log = logging.getLogger(__name__)

TIMEOUT_S = 15  # of silence
MAX_BYTES = 128 * 2**20  # that are read of any answer


class Downloader:
    """Each method gives the file's checked content, or None and a line in `failures`."""

    def __init__(self, indexes: PackageIndexes) -> None:
        self._indexes = indexes
        self._unreachable: set[str] = set()  # hosts, each of which is waited for only once
        self.failures: list[str] = []  # which name a host, and never a password

    def wheel(self, name: str, sha256: str) -> bytes | None:
        """`name` is the wheel's whole file name."""
        project = name.partition("-")[0]
        pages = list(self._indexes.find_links)
        if not self._indexes.offline:
            pages += [f"{index.rstrip('/')}/{project}/" for index in self._indexes.python]
        for link in (link for page in pages for link in self._links(page)):
            if _file_name(link) == name and (content := self._checked(link, sha256)):
                return content
        self._note(f"no index gave {'-'.join(name.split('-')[:2])}")
        return None

    def npm_package(self, name: str, version: str, sha256: str) -> bytes | None:
        archive = f"{name.rpartition('/')[2]}-{version}.tgz"
        return self.file(f"{self._indexes.npm.rstrip('/')}/{name}/-/{archive}", sha256)

    def file(self, url: str, sha256: str) -> bytes | None:
        if self._indexes.offline:
            self._note("pip or uv is set to work offline")
            return None
        return self._checked(url, sha256)

    def _checked(self, url: str, sha256: str) -> bytes | None:
        if not (answer := self._get(url)):
            return None
        content, _ = answer
        if hashlib.sha256(content).hexdigest() == sha256:
            log.info("downloaded %s from %s", _file_name(url), _host(url))
            return content
        self._note(f"{_host(url)}: {_file_name(url)} has the wrong SHA-256")
        return None

    def _links(self, page: str) -> Iterator[str]:
        """The files in a folder, or the addresses on an HTML page."""
        if "://" not in page:
            page = Path(page).expanduser().absolute().as_uri()
        if page.startswith("file:"):
            path = Path(unquote(urlsplit(page).path))
            if not path.is_file():
                yield from map(Path.as_uri, path.glob("*"))
                path /= "index.html"
            if not path.is_file():
                return
            page = path.as_uri()
        if answer := self._get(page):
            parser = _LinkParser()
            parser.feed(answer[0].decode(errors="replace"))
            yield from (urljoin(answer[1], link) for link in parser.links)

    def _get(self, url: str) -> tuple[bytes, str] | None:
        """The content, and its address after any redirection."""
        host = _host(url)
        if host in self._unreachable:
            return None
        try:
            parts = urlsplit(url)
            request = Request(parts._replace(netloc=_netloc(parts), fragment="").geturl())
            if credentials := self._credentials(parts):
                basic = b64encode(credentials.encode()).decode()
                request.add_unredirected_header("Authorization", f"Basic {basic}")
            proxy = self._indexes.proxy
            opener = build_opener(
                ProxyHandler({"http": proxy, "https": proxy} if proxy else None),
                HTTPSHandler(context=self._tls(parts)),
            )
            with opener.open(request, timeout=TIMEOUT_S) as response:
                return response.read(MAX_BYTES), response.url
        except HTTPError as error:
            error.close()
            self._note(f"{host}: HTTP {error.code}")
        except OSError as error:
            self._note(f"{host}: {getattr(error, 'reason', error)}")
            self._unreachable.add(host)
        except (HTTPException, ValueError) as error:  # whose text could quote the address
            self._note(f"{host}: {type(error).__name__}")
        return None

    def _credentials(self, address: SplitResult) -> str | None:
        """USER:PASSWORD, from a configured address on the same host or from ~/.netrc."""
        configured = (*self._indexes.python, *self._indexes.find_links, self._indexes.npm)
        for known in (address, *map(urlsplit, configured)):
            same_server = known.scheme == address.scheme and _netloc(known) == _netloc(address)
            if same_server and known.username:
                return f"{unquote(known.username)}:{unquote(known.password or '')}"
        with suppress(OSError, netrc.NetrcParseError):
            if entry := netrc.netrc().hosts.get(address.hostname or ""):
                return f"{entry[0]}:{entry[2]}"
        return None

    def _tls(self, address: SplitResult) -> ssl.SSLContext:
        context = ssl.create_default_context()
        for file in self._indexes.certificates:
            try:
                context.load_verify_locations(Path(file).expanduser())
            except OSError as error:
                self._note(f"the certificates in {file} cannot be read: {error.strerror}")
        if {address.hostname, _netloc(address)} & set(self._indexes.trusted_hosts):
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        return context

    def _note(self, failure: str) -> None:
        if failure not in self.failures:
            self.failures.append(failure)


class _LinkParser(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.links: list[str] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag == "a" and (link := dict(attrs).get("href")):
            self.links.append(link)


def _netloc(address: SplitResult) -> str:
    """The host and port, without credentials."""
    return address.netloc.rpartition("@")[2]


def _host(url: str) -> str:
    return _netloc(urlsplit(url)) or "this machine"


def _file_name(url: str) -> str:
    return unquote(urlsplit(url).path.rpartition("/")[2])
