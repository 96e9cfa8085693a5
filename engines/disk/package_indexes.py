"""Where this machine gets its packages from, as its pip, uv and npm settings say.

The settings are read from those tools' files and variables, so none of them needs to be installed.
"""

import configparser
import logging
import os
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

log = logging.getLogger(__name__)

PYPI, NPM = "https://pypi.org/simple", "https://registry.npmjs.org"
CERTIFICATE_VARIABLES = ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS")


@dataclass(frozen=True)
class PackageIndexes:
    """The addresses to download from, and how to reach them. An address may hold a password."""

    offline: bool  # whether `find_links` is all that may be used
    python: list[str]  # simple indexes (PEP 503)
    find_links: list[str]  # folders, or pages of links
    npm: str  # a registry
    proxy: str | None  # None leaves it to the variables https_proxy and no_proxy
    certificates: list[str]  # PEM files of authorities, beside the system's
    trusted_hosts: list[str]  # whose certificates are not checked

    @staticmethod
    def of_this_machine() -> "PackageIndexes":
        pip, uv, npm = _pip_settings(), _uv_settings(), _npm_settings()

        def listed(*keys: str) -> list[str]:
            return [word for tool in (pip, uv) for key in keys for word in _words(tool.get(key))]

        main = listed("index-url", "default-index") or [PYPI]
        certificates = [pip.get("cert"), npm.get("cafile"), *map(os.getenv, CERTIFICATE_VARIABLES)]
        return PackageIndexes(
            offline=any(
                word.lower() in ("1", "true", "yes", "on") for word in listed("no-index", "offline")
            ),
            python=list(dict.fromkeys([*listed("index", "extra-index-url"), *main])),
            find_links=listed("find-links"),
            npm=npm.get("registry") or NPM,
            proxy=pip.get("proxy") or None,
            certificates=list(dict.fromkeys(filter(None, certificates))),
            trusted_hosts=listed("trusted-host", "insecure-host", "allow-insecure-host"),
        )


def _pip_settings() -> dict[str, str]:
    system, user = _config_folders()
    own = os.getenv("PIP_CONFIG_FILE", "")
    files = [
        *(folder / "pip/pip.conf" for folder in system),
        *(Path("/etc/pip.conf"), Path.home() / ".pip/pip.conf", user / "pip/pip.conf"),
        *(Path(sys.prefix, "pip.conf"), Path(own)),
    ]
    settings: dict[str, str] = {}
    for path, text in _texts([] if own == os.devnull else files):
        parser = configparser.RawConfigParser()
        try:
            parser.read_string(text)
        except configparser.Error:  # whose message could quote a password
            log.warning("%s is no INI file, so downloads ignore it", path)
        for section in filter(parser.has_section, ("global", "install", "download")):
            settings |= {key.replace("_", "-"): value for key, value in parser.items(section)}
    return settings | _variables("PIP_")


def _uv_settings() -> dict[str, Any]:
    system, user = _config_folders()
    variables = _variables("UV_")
    files = [folder / "uv/uv.toml" for folder in (Path("/etc"), *system, user)]
    if own := variables.get("config-file"):
        files = [Path(own)]
    settings: dict[str, Any] = {}
    for path, text in _texts([] if variables.get("no-config") else files):
        try:
            table = tomllib.loads(text)
            indexes = table.pop("index", [])
            settings |= table.pop("pip", {}) | table
            for index in indexes:
                key = "default-index" if index.get("default") else "index"
                settings[key] = [*settings.get(key, []), index["url"]]
        except (ValueError, LookupError, TypeError, AttributeError):
            log.warning("%s is no settings file of uv's, so downloads ignore it", path)
    for key in variables.keys() & {"index", "default-index"}:  # each may be written NAME=URL
        addresses = (word.partition("://") for word in variables[key].split())
        variables[key] = " ".join(a.rpartition("=")[2] + b + c for a, b, c in addresses)
    if "find-links" in variables:
        variables["find-links"] = variables["find-links"].replace(",", " ")
    return settings | variables


def _npm_settings() -> dict[str, str]:
    variables = _variables("NPM_CONFIG_")
    files = [Path("/etc/npmrc"), Path(variables.get("userconfig") or Path.home() / ".npmrc")]
    lines = (line.partition("=") for _, text in _texts(files) for line in text.splitlines())
    return {key.strip(): value.strip().strip("\"'") for key, _, value in lines} | variables


def _config_folders() -> tuple[list[Path], Path]:
    """The system's configuration folders, and the user's."""
    system = (os.getenv("XDG_CONFIG_DIRS") or "/etc/xdg").split(os.pathsep)
    return list(map(Path, system)), Path(os.getenv("XDG_CONFIG_HOME") or Path.home() / ".config")


def _texts(files: Iterable[Path]) -> list[tuple[Path, str]]:
    """The text of each of `files` that exists and can be read."""
    readable = (path for path in files if os.access(path, os.R_OK) and path.is_file())
    return [(path, path.read_text("utf-8-sig", errors="replace")) for path in readable]


def _variables(prefix: str) -> dict[str, str]:
    """The environment's settings, under their names in a file: PIP_INDEX_URL is `index-url`."""
    return {
        name[len(prefix) :].lower().replace("_", "-"): value
        for name, value in os.environ.items()
        if name.upper().startswith(prefix) and value
    }


def _words(setting: object) -> list[str]:
    if isinstance(setting, list):
        return list(map(str, setting))
    return str(setting).split() if setting else []
