"""Frames from a RealSense camera, or from a .bag or .db3 recording of one."""

import time
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyrealsense2 as rs

from engines.errors import InputError
from engines.pose.frame import Frame
from nodes.capture.cameras.realsense_context import new_context
from nodes.capture.cameras.realsense_streams import Streams
from nodes.source import MAX_READ_WAIT_S, Quiet

REOPEN_AFTER_S = 3.0  # without a whole frame; a camera takes one or two to send its first
RETRY_POLLS = 5  # times MAX_READ_WAIT_S, while no camera is there
MAX_STARTS = 5  # of a recording whose first frame comes without its colour
MIN_DB3_VERSION = 2, 59  # 2.57 reads none, and 2.58 finds no frame in those of later releases


def play(path: Path, colour: bool) -> Iterator[Frame]:
    """Every depth frame of a recording, on a timeline that starts at 0."""
    # On a busy machine the SDK at times loses the first colour image, and starting over finds it.
    for left in reversed(range(MAX_STARTS)):
        with closing(_play(path, colour)) as frames:
            first = next(frames)
            if first.lens is None or first.colour is not None or not left:
                yield first
                yield from frames
                return


def _play(path: Path, colour: bool) -> Generator[Frame, None, None]:
    try:
        playback = new_context().load_device(str(path))
        playback.set_real_time(False)
        playback.pause()  # or the first frames are gone before the second sensor starts
        streams = Streams(playback.query_sensors(), str(path), 0, colour, wait=8)
    except RuntimeError as error:
        _check_sdk_version(path)
        raise InputError(
            f"{path} is cut off, damaged or no RealSense recording ({error}): copy or record it "
            "again, and stop the recorder before closing it"
        ) from error
    start, over = None, False
    try:
        streams.start()
        playback.resume()
        while not over:
            stopped = playback.current_status() == rs.playback_status.stopped
            over = not streams.receive() and stopped
            for frame in streams.paired(flush=over):
                start = frame.t if start is None else start
                yield replace(frame, t=round(frame.t - start, 6))
    finally:
        streams.stop()
        playback.pause()  # waits for the SDK's reader, which crashes if its device goes first
    if start is None:
        _check_sdk_version(path)
        raise InputError(f"{path} holds no depth frame: record it again, with depth turned on")


def _check_sdk_version(path: Path) -> None:
    release = getattr(rs, "pyrealsense2", rs).__version__  # an old wheel's package hides it
    if path.suffix.lower() == ".db3" and tuple(map(int, release.split(".")[:2])) < MIN_DB3_VERSION:
        raise InputError(
            f"{path} cannot be read by librealsense {release}: pip install --upgrade pyrealsense2, "
            "or build the release that docs/deployment.md names"
        )


def watch(serial: str | None, rate: float, colour: bool) -> Generator[Frame | Quiet, None, None]:
    """Yields a camera's frames without end, opening it again whenever it is lost or silent."""
    context = new_context()
    while True:
        try:
            why = yield from _stream(_find(context, serial), rate, colour)
        except LookupError as error:
            why = str(error)
        except RuntimeError as error:
            why = f"the RealSense camera cannot be opened ({error}): is another program using it?"
        for _ in range(RETRY_POLLS):
            yield Quiet(why)
            time.sleep(MAX_READ_WAIT_S)


def why_not_found(serial: str | None) -> str:
    """Why the camera cannot be found, or nothing if it can."""
    try:
        _find(new_context(), serial)
    except (LookupError, RuntimeError) as error:
        return str(error)
    return ""


def _find(context: Any, serial: str | None) -> Any:
    """Returns the camera, or raises LookupError with the reason.

    With the RSUSB back end, taking a camera from the list claims it. So each is taken and released
    in turn, and one that another node streams from is skipped.
    """
    cameras, others, refusals = context.query_devices(), [], []
    if not len(cameras):
        raise LookupError("no RealSense camera is plugged in: connect one to a USB 3 port")
    for index in range(len(cameras)):
        try:
            camera = cameras[index]
            found = camera.get_info(rs.camera_info.serial_number)
        except RuntimeError as error:
            refusals.append(str(error))
            continue
        if found == serial or (serial is None and len(cameras) == 1):
            return camera
        others.append(found)
        del camera
    if refusals and (serial or not others):
        which = (
            f"no free RealSense camera has serial {serial}"
            if others
            else "no RealSense camera is free"
        )
        raise LookupError(f"{which} ({refusals[0]}): stop any other program that uses it")
    problem = f"no RealSense camera has serial {serial}" if serial else "several cameras are there"
    raise LookupError(f"{problem}: set 'serial' to one of {', '.join(others)}")


def _stream(device: Any, rate: float, colour: bool) -> Generator[Frame | Quiet, None, str]:
    streams = Streams(device.query_sensors(), "the RealSense camera", rate, colour, wait=2)
    yield Quiet()
    try:
        streams.start()
        whole = time.monotonic()
        while time.monotonic() - whole < REOPEN_AFTER_S:
            if not streams.receive():
                yield Quiet("the RealSense camera sends no images")
            for frame in streams.paired():
                if frame.lens is not None and frame.colour is None:
                    yield Quiet("the RealSense camera sends depth but no colour")
                else:
                    yield frame
                    whole = time.monotonic()
    finally:
        streams.stop()
    return "the RealSense camera stopped sending images: check its cable"
