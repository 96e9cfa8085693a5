"""The config's sources as the page lists them, and the entries for those that it adds."""

import secrets
from typing import Any

from edge.console.review.library import Library
from edge.console.setup.config_file import PASSWORDS
from edge.console.setup.draft import NewSource, raw_config
from edge.console.setup.yaml_text import Entry
from edge.console.web.access import write_private
from edge.console.workspace import Workspace
from engines.errors import InputError
from nodes.capture.cameras.video.inputs import Address
from nodes.storage.recordings.format import is_recording


def describe_sources(text: str) -> list[dict[str, Any]]:
    """Lists the sources. An address shows only its host, since the rest may hold a password."""
    found = []
    for place, source in enumerate(raw_config(text).get("sources") or ()):
        url = source.get("url", "")
        where = str(Address(url)) if "://" in url else source.get("path") or source.get("device")
        named = {"name": source.get("name"), "kind": source.get("kind")}
        found.append(named | {"place": place, "where": where or source.get("endpoint")})
    return found


def source_entry(source: NewSource, workspace: Workspace, library: Library) -> Entry:
    """Returns the config's entry for a new source, and stores its password in a file."""
    entry: Entry = {"name": source.name, "kind": source.kind}
    if source.kind == "webcam":
        return entry | {"kind": "video", "device": f"/dev/video{source.number}"}
    if source.kind == "upload":
        take = library.get(source.take)
        if is_recording(take.path):
            raise InputError("an .mcap recording brings sources of its own: choose a video")
        return entry | {"kind": "file", "path": workspace.as_in_config(take.path)}
    if source.kind != "camera":
        return entry
    if "@" in source.url:
        raise InputError("give the camera's user name and password in their own fields")
    entry |= {"kind": "video", "url": source.url.strip()}
    if source.username:
        entry["username"] = source.username
    if source.password:
        path = workspace.folder / PASSWORDS.format(secrets.token_hex(4))
        write_private(path, source.password.encode(errors="replace"))
        entry["password_file"] = workspace.as_in_config(path)
    return entry
