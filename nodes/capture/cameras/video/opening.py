"""The one place where FFmpeg opens something to read, so that every PyAV version is served."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Protocol

import av
from av.container import InputContainer

# Before version 19, PyAV refuses a video whose title is not UTF-8 unless it is given this
# argument. From 19 on, it refuses the argument.
_IS_STRICT = int(av.__version__.partition(".")[0]) < 19
_ANY_TITLE: dict[str, Any] = {"metadata_errors": "replace"} if _IS_STRICT else {}

# The logins that FFmpeg answers by itself. Its version 9.1 has those with SHA.
LOGINS: tuple[str, ...] = ("Basic", "MD5", "MD5-sess")
if av.library_versions["libavformat"] >= (63, 16):
    LOGINS += ("SHA-256", "SHA-256-sess", "SHA-512-256", "SHA-512-256-sess")


class Readable(Protocol):
    """Bytes that Python fetches for FFmpeg."""

    def read(self, size: int, /) -> bytes: ...


def open_container(
    target: Path | str | Readable,
    options: Mapping[str, str] | None = None,
    *,
    demuxer: str | None = None,
    timeout: float | None = None,
    io_open: Callable[[str, int, dict[str, str]], Readable] | None = None,
) -> InputContainer:
    """Opens a file by its Path, or a stream or device by its address. Raises av.FFmpegError.

    `io_open` opens whatever else the stream refers to, in place of FFmpeg's own protocols.
    """
    # With no protocol, a file's name such as `cam:1.mp4` would be taken for an address.
    address: Any = f"file:{target}" if isinstance(target, Path) else target
    return av.open(
        address,
        "r",
        demuxer,
        container_options=dict(options or {}),
        timeout=timeout,
        io_open=io_open,
        **_ANY_TITLE,
    )
