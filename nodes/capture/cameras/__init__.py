"""Cameras and their recordings: a RealSense's .bag or .db3, an RGB-D folder, or a video."""

import multiprocessing
from collections.abc import Callable, Generator
from contextlib import closing
from pathlib import Path

from engines.errors import InputError
from engines.extras import extra
from engines.pose.frame import Frame
from nodes.capture.cameras import video
from nodes.capture.cameras.folder import read_folder
from nodes.capture.cameras.video.images import is_sequence

WITH_DEPTH = (".bag", ".db3")
SUFFIXES = (*WITH_DEPTH, *video.SUFFIXES)
OPEN_TIMEOUT_S = 120  # the SDK reads a recording's whole index
LIST_TIMEOUT_S = 2


def holds_frames(path: Path) -> bool:
    if path.is_dir():
        return (path / "camera.json").exists() or holds_depth(path) or is_sequence(path)
    return path.suffix.lower() in SUFFIXES


def holds_depth(path: Path) -> bool:
    return any(path.glob("depth/*")) if path.is_dir() else path.suffix.lower() in WITH_DEPTH


def read_frames(path: Path, colour: bool = True) -> Generator[Frame, None, None]:
    """Yields the frames of a recording that has depth."""
    if path.is_dir():
        yield from read_folder(path, colour)
    elif not path.exists():
        raise InputError(f"{path} does not exist: give the path of a recording")
    elif not holds_depth(path):
        what = "depth" if holds_frames(path) else "images"
        raise InputError(f"{path} holds no {what}: give a .bag or .db3 file, or an RGB-D folder")
    else:
        with extra("realsense"):
            from nodes.capture.cameras.realsense_sdk import play
        yield from play(path, colour)


def has_colour(path: Path, wanted: bool = True) -> bool:
    """Whether the first frame has colour. Raises InputError if there is no frame to read."""

    def first_frame() -> str:
        with closing(read_frames(path, wanted)) as frames:
            first = next(frames)
            return str(first.colour is not None or first.lens is not None)

    answer = first_frame() if path.is_dir() else _run_in_child(first_frame, OPEN_TIMEOUT_S)
    if answer not in ("True", "False"):
        damaged = f"{path} is damaged: it cannot be opened. Copy or record it again"
        raise InputError(answer or damaged)
    return answer == "True"


def why_no_camera(serial: str | None) -> str:
    """Why the camera cannot be found. Empty if it can, or if the SDK is slow to answer."""

    def look() -> str:
        with extra("realsense"):
            from nodes.capture.cameras.realsense_sdk import why_not_found
        return why_not_found(serial)

    return _run_in_child(look, LIST_TIMEOUT_S)


def _run_in_child(function: Callable[[], str], timeout: float) -> str:
    """Calls `function` in a child process, and returns its result or its InputError's text.

    The result is empty after a crash or a timeout. The SDK needs this, since it can crash on a bad
    file and leaves threads behind that no fork survives.
    """
    context = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe(duplex=False)

    def answer() -> None:
        try:
            text = function()
        except InputError as error:
            text = str(error)
        theirs.send_bytes(text.encode(errors="replace"))

    child = context.Process(target=answer)
    child.start()
    theirs.close()
    try:
        return ours.recv_bytes().decode() if ours.poll(timeout) else ""
    except EOFError:
        return ""
    finally:
        ours.close()
        child.kill()
        child.join()
