"""Receives and checks the files that users upload."""

import os
import re
import shutil
from collections.abc import AsyncIterable
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from starlette.concurrency import run_in_threadpool

from edge.console.errors import HttpError
from edge.console.workspace import Workspace
from engines.disk.private import private_opener
from engines.errors import InputError
from nodes.capture.cameras import video
from nodes.files.labels.timeline import SUFFIXES as LABELS_SUFFIXES
from nodes.files.labels.timeline import labels_paths

JOINT_SUFFIXES = (".mcap", ".csv", ".tsv", ".c3d", ".bvh", ".trc", ".mvnx")
SUFFIXES = (*video.SUFFIXES, *JOINT_SUFFIXES)
# FFmpeg goes by content, and a playlist called clip.mp4 would have it open other files.
CONTAINERS = "mov,matroska,avi,mpegts,mpeg,asf,flv,ogg,mxf,dhav,yuv4mpegpipe,h264,hevc,mjpeg"
CONTAINERS += ",jpeg_pipe,mpjpeg"
MIN_FREE_BYTES = 500 * 10**6  # that are left for the journal
MAX_STEM_LENGTH = 50


async def receive(
    workspace: Workspace, name: str, length: int, max_bytes: int, body: AsyncIterable[bytes]
) -> Path:
    """Stores an upload whole or not at all, under a name that is free, and returns its path."""
    stem, suffix = _safe_name(name)
    if length > max_bytes:
        raise HttpError(
            413, f"the limit is {max_bytes / 1e6:g} MB: cut the video, or raise --max-upload-mb"
        )
    with TemporaryDirectory(prefix="edge-", dir=workspace.scratch) as folder:
        draft, left = Path(folder, stem + suffix), length
        with open(draft, "wb", opener=private_opener) as file:
            async for chunk in body:
                if shutil.disk_usage(folder).free < left + MIN_FREE_BYTES:
                    raise HttpError(
                        507, "the console's disk has no room for it: delete some uploads"
                    )
                left -= await run_in_threadpool(file.write, chunk)
        try:
            await run_in_threadpool(_check, draft)
        except InputError as error:
            raise InputError(str(error).replace(folder + os.sep, "")) from error
        # Two recordings of one stem would share a labels file.
        taken = {path.stem.casefold() for path in workspace.uploads.iterdir()}
        stems = (f"{stem}-{number}" if number > 1 else stem for number in count(1))
        paths = (workspace.uploads / (one + suffix) for one in stems if one.casefold() not in taken)
        return draft.rename(next(p for p in paths if not any(map(Path.exists, labels_paths(p)))))


def _safe_name(name: str) -> tuple[str, str]:
    stem, dot, ending = re.split(r"[/\\]", name)[-1].rpartition(".")
    if stem.lower().endswith(".labels") or name.lower().endswith(LABELS_SUFFIXES):
        raise HttpError(415, "this is a labels file: bring the recording that it describes")
    if (suffix := dot + ending.lower()) not in SUFFIXES:
        raise HttpError(415, f"bring a video, or joints as {', '.join(JOINT_SUFFIXES)}")
    stem = re.sub(r"[^\w ()+-]+", "_", stem).strip(" _-")
    return stem[:MAX_STEM_LENGTH] or "recording", suffix


def _check(path: Path) -> None:
    """Raises InputError unless the file is readable joints or a plain video."""
    import av

    from nodes.capture.cameras.video.file import open_video
    from nodes.capture.cameras.video.opening import open_container
    from nodes.capture.takes import read_poses
    from nodes.files.hints import Hints

    if path.suffix in JOINT_SUFFIXES:
        read_poses(path, Hints(), labels=False)
        return
    try:
        only = {"format_whitelist": CONTAINERS, "protocol_whitelist": "file"}
        open_container(path, only).close()
    except av.FFmpegError as error:
        raise InputError(
            f"{path.name} is damaged, or no video: copy it again, or export it as H.264 in an .mp4"
        ) from error
    with open_video(path):
        pass
