"""BVH: a tree of joints, then a line of channel values for each frame.

The readers on PyPI load the whole take, so this one is our own and holds a chunk at a time.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from calibration import kinematics
from engines.errors import InputError
from nodes.files.hints import Hints
from nodes.files.joints.export import Export, Frames, warn_cut_off
from nodes.files.tables.table import CHUNK, lines

MAX_HEADER_LINES = 20_000

_STATEMENT = re.compile(
    r"(?P<open>\{)|(?P<close>\})|(?P<word>frame time|end site|[a-z]+):?\s*(?P<rest>[^{}]*)", re.I
)
_CHANNELS = [axis + kind for kind in ("position", "rotation", "scale") for axis in "xyz"]


@dataclass
class _Joint:
    name: str
    parent: int
    offset: list[float] = field(default_factory=lambda: [0.0] * 3)
    channels: list[int] = field(default_factory=list)  # indices into _CHANNELS, in the file's order


@dataclass
class _Header:
    joints: list[_Joint] = field(default_factory=list)
    frames: int = 0
    rate: float = 0.0
    lines: int = 0


def read(path: Path, hints: Hints) -> Export:
    header = _read_header(path)
    rate = hints.rate or header.rate
    if not rate:
        raise InputError(
            f"{path}:{header.lines}: Frame Time must be a frame's seconds; or give --rate"
        )
    width = sum(len(joint.channels) for joint in header.joints)

    def frames() -> Iterator[Frames]:
        below = islice(enumerate(lines(path), 1), header.lines, None)
        rows = (_values(f"{path}:{n}", line, width) for n, line in below if line.strip())
        done = 0
        while chunk := list(islice(rows, CHUNK)):
            t = np.arange(done, done := done + len(chunk)) / rate
            yield Frames(t, _joint_positions(header.joints, np.array(chunk)))
        if 0 < done < header.frames:
            warn_cut_off(path, done, header.frames)

    return Export(_names(header.joints), frames)


def _read_header(path: Path) -> _Header:
    header, inside = _Header(), [kinematics.ROOT]
    joints = header.joints
    for header.lines, line in enumerate(islice(lines(path), MAX_HEADER_LINES), 1):
        try:
            for statement in _STATEMENT.finditer(line):
                word, rest = (statement["word"] or "").lower(), (statement["rest"] or "").strip()
                if statement["open"]:
                    inside.append(len(joints) - 1)
                elif statement["close"]:
                    inside.pop()
                elif word in ("root", "joint"):
                    joints.append(_Joint(rest, inside[-1]))
                elif word == "end site":
                    joints.append(_Joint(f"{joints[inside[-1]].name}_end", inside[-1]))
                elif word == "offset":
                    x, y, z = _numbers(rest)
                    joints[-1].offset = [x, y, z]
                elif word == "channels":
                    joints[-1].channels = [_CHANNELS.index(c) for c in rest.lower().split()[1:]]
                elif word == "frames":
                    header.frames = int(rest)
                elif word == "frame time":
                    header.rate = _rate(*_numbers(rest)[:1] or [0.0])
                    return header
        except (ValueError, IndexError):
            raise InputError(
                f"{path}:{header.lines}: {line.strip()[:60]!r} is not BVH; export the file again"
            ) from None
    raise InputError(f"{path}: no line 'Frame Time:', so it is cut off or not BVH; export it again")


def _rate(frame_time: float) -> float:
    """Frames a second, made whole where the six-digit frame time allows, so no shift drifts."""
    if not 1e-6 < frame_time <= 1:
        return 1 / frame_time if 1 < frame_time <= 100 else 0.0
    whole = round(1 / frame_time)
    return whole if abs(1 / whole - frame_time) < 1e-6 else 1 / frame_time


def _names(joints: list[_Joint]) -> list[str]:
    """The joints' names, prefixed with a person's number if several roots have the same name."""
    roots = [joint.name for joint in joints if joint.parent == kinematics.ROOT]
    if len(set(roots)) == len(roots):
        return [joint.name for joint in joints]
    people = np.cumsum([joint.parent == kinematics.ROOT for joint in joints])
    return [f"{person}:{joint.name}" for person, joint in zip(people, joints, strict=True)]


def _numbers(text: str) -> list[float]:
    return list(map(float, text.replace(",", ".").split()))


def _values(place: str, line: str, width: int) -> list[float]:
    try:
        values = _numbers(line)
    except ValueError as error:
        raise InputError(f"{place}: {str(error)[:80]}; put a number there") from None
    if len(values) != width:
        raise InputError(f"{place}: {len(values)} values for {width} channels; remove this line")
    return values


def _joint_positions(joints: list[_Joint], values: NDArray[np.float64]) -> NDArray[np.float64]:
    rest = np.array([joint.offset for joint in joints])
    offsets = np.tile(rest, (len(values), 1, 1))
    rotations = np.tile(np.eye(3), (len(values), len(joints), 1, 1))
    channels = [(j, channel) for j, joint in enumerate(joints) for channel in joint.channels]
    with np.errstate(invalid="ignore"):
        for (j, channel), column in zip(channels, values.T, strict=True):
            if channel < 3:
                offsets[:, j, channel] = column
            elif channel < 6:
                rotations[:, j] = rotations[:, j] @ kinematics.about(channel - 3, column)
    # Some exporters give every joint position channels, and leave them all at zero.
    offsets = np.where(offsets.any(axis=-1, keepdims=True), offsets, rest)
    return kinematics.positions([joint.parent for joint in joints], offsets, rotations)
