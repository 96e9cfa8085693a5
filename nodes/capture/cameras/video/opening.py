"""The one place where FFmpeg opens something to read, so that every PyAV version is served."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer

# Before version 19, PyAV refuses a video whose title is not UTF-8 unless it is given this
# argument. From 19 on, it refuses the argument.
_IS_STRICT = int(av.__version__.partition(".")[0]) < 19
_ANY_TITLE: dict[str, Any] = {"metadata_errors": "replace"} if _IS_STRICT else {}


def open_container(
    target: Path | str,
    options: Mapping[str, str] | None = None,
    *,
    demuxer: str | None = None,
    timeout: float | None = None,
) -> InputContainer:
    """Opens a file by its Path, or a stream or device by its address. Raises av.FFmpegError."""
    # With no protocol, a file's name such as `cam:1.mp4` would be taken for an address.
    address = f"file:{target}" if isinstance(target, Path) else target
    return av.open(
        address, "r", demuxer, container_options=dict(options or {}), timeout=timeout, **_ANY_TITLE
    )
