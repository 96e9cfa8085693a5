"""`edge.analyze`."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike
from typing_extensions import Unpack

from edge.api.arguments import (
    HintArguments,
    PathArg,
    as_hints,
    as_model_name,
    as_number,
    as_path,
    as_paths,
    as_runtime,
    as_string,
)
from edge.api.memory import MemorySource, as_array, read_joints
from edge.api.result import Result
from edge.options import option_errors
from edge.replay.plan import plan_replay
from engines.errors import InputError
from engines.records import Event, WorkRecord
from nodes.capture.takes import find_takes
from nodes.files.hints import Hints
from nodes.source import Source

DEFAULT_NAME = "joints"


def analyze(
    data: PathArg | Iterable[PathArg] | ArrayLike,
    *,
    config: PathArg | None = None,
    model: PathArg | None = None,
    delay: float | None = None,
    runtime: str = "auto",
    fuse: bool = False,
    start: float | None = None,
    end: float | None = None,
    name: str | None = None,
    **hints: Unpack[HintArguments],
) -> Result:
    """Find the actions and the work in recordings, as `edge replay` does, but in this process.

    Args:
        data: A file, a folder or several of them; a DataFrame in the joints file's form; or an
            array of shape (frames, joints, 3) or (frames, people, joints, 3), which needs `layout`
            and `rate`. NaN is a joint that was not seen.
        config: A config file, whose zones, bins, procedures and rules are applied.
        model: A bundled model's name or a model's folder. The default is the one that made an
            .mcap recording, or else `warehouse`. The config's `model` is not used.
        delay: The seconds to wait for a boundary, in place of the model's own.
        runtime: What executes the model: auto, tensorrt, cuda, numba or onnxruntime.
        fuse: Whether the files are views of one station.
        start: The `t` to skip to, on the recording's own timeline.
        end: The `t` to stop before.
        name: The source's name for an array or a DataFrame. A file's is its stem.
        **hints: `layout`, `rate`, `up`, `units`, `handedness`, `tilt`, `calibration`,
            `dimensions`, `image_size`, `rotate`, `finder` and `ddskel`. Each is as the flag of that
            name, and is found from the data if left out.

    Raises:
        InputError: If the data, the config or an argument cannot be used.

    >>> joints = edge.sample_joints(seconds=30)
    >>> joints.to_csv("take.csv", index=False)
    >>> result = edge.analyze("take.csv")
    >>> result.events[0].kind, result.events[0].source
    ('start', 'take')

    >>> xyz = joints.filter(regex="_[xyz]$").to_numpy().reshape(-1, 15, 3)
    >>> from_array = edge.analyze(xyz, layout="standard", rate=10)
    >>> list(from_array.actions.action) == list(result.actions.action)
    True
    """
    settings, runtime = as_hints(hints), as_runtime(runtime)
    plan = plan_replay(
        as_takes(data, name, settings, fuse),
        settings,
        model=as_model_name(model),
        delay=as_number(delay, "delay"),
        config=None if config is None else as_path(config, "config"),
        fuse=fuse,
        start=as_number(start, "start"),
        end=as_number(end, "end"),
    )
    events, records = list[Event](), list[WorkRecord]()
    for output in plan.process(runtime):
        events += output.events
        records += output.records
    return Result(events, records)


def as_takes(data: Any, name: str | None, hints: Hints, fuse: bool) -> Sequence[Path | Source]:
    """Return the files that `data` names, or a source of the joints that it holds."""
    if hasattr(data, "__array__") and not isinstance(data, Collection):
        data = as_array(data, "the array")
    elif isinstance(data, Iterable) and not isinstance(data, Collection):
        data = list(data)  # a generator, such as Path.glob's
    if _holds_paths(data):
        if name is not None:
            raise InputError("`name` is for an array or a DataFrame: a file is named by its stem")
        try:
            return find_takes(as_paths(data, "data"))
        except OSError as error:  # such as a folder that is closed to this user
            raise InputError(f"{error.filename}: {error.strerror}; check the path") from error
    if fuse:
        raise InputError("`fuse` takes files: save each view as a joints file")
    poses = read_joints(data, hints)
    with option_errors():
        name = DEFAULT_NAME if name is None else as_string(name, "name")
        return [MemorySource(name=name, read=lambda: poses)]


def _holds_paths(data: Any) -> bool:
    """Tell paths from joints. What is neither is taken for a path, and refused as one."""
    if isinstance(data, str | bytes | Mapping) or not isinstance(data, Collection):
        return True
    if getattr(data, "ndim", 1) != 1:
        return False
    return len(data) == 0 or any(isinstance(each, str | os.PathLike) for each in data)
