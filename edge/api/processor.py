"""`edge.Processor`."""

from __future__ import annotations

import logging
import time
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import NamedTuple, cast

import numpy as np
from numpy.typing import ArrayLike
from typing_extensions import Self, Unpack

from calibration.poses import Poses
from edge.api.arguments import (
    PathArg,
    SensorArguments,
    as_hints,
    as_model_name,
    as_number,
    as_path,
    as_runtime,
    as_string,
)
from edge.api.memory import MemorySource
from edge.api.pushed_images import ImageInput
from edge.api.pushed_joints import JointsArg, JointsInput
from edge.options import option_errors
from edge.replay.plan import plan_replay
from engines.errors import InputError
from engines.processor import Output, PacketProcessor
from engines.records import Event, Record
from engines.stages.spec import CameraSpec
from engines.work.marks.keys import Value, check_mark
from nodes.capture.tracker_monitor import TrackerMonitor

log = logging.getLogger(__name__)


class Settled(NamedTuple):
    """The events and work records that one call of a Processor settled. Most calls settle none.

    >>> events, records = edge.Processor().close()
    >>> events
    []
    """

    events: list[Event]
    records: list[Record]


class Processor:
    """Takes one source's joints or images, one frame at a time, and returns what they settle.

    It runs the pipeline's own stages in the calling thread, and keeps no history. An event comes
    the model's delay after its boundary, and `close` gives the last ones. Use one Processor for
    each source, and from one thread at a time.

    Args:
        config: A config file, whose zones, bins, procedures and rules are applied.
        model: A bundled model's name or a model's folder. The config's `model` is not used.
        delay: The seconds to wait for a boundary, in place of the model's own.
        runtime: What executes the model: auto, tensorrt, cuda, numba or onnxruntime.
        name: The source's name, in events and for the config's entries.
        live: Whether to treat the frames as a pipeline treats a live source's: a jump of their
            clock is bridged, and someone whose pose freezes is lost. With False they are treated
            as a file's.
        lost_after: The seconds after which someone who is not seen is lost.
        camera: For images: `fx`, `fy`, `cx` and `cy` in pixels, and `depth_scale` in metres for
            each unit of depth, 0.001 unless given. Depth needs it, and colour alone does not.
        **hints: `layout`, `up`, `units`, `handedness`, `tilt`, `calibration`, `dimensions`,
            `image_size`, `rotate`, `finder` and `ddskel`, as for `edge.analyze`.

    >>> joints = edge.sample_joints(seconds=30)
    >>> xyz = joints.filter(regex="_[xyz]$").to_numpy().reshape(-1, 15, 3)
    >>> events = []
    >>> with edge.Processor(layout="standard") as processor:
    ...     for t, pose in zip(joints.t, xyz):
    ...         events += processor.push_joints(t, pose).events
    ...     events += processor.close().events
    >>> events[0].reason, events[-1].reason
    ('appeared', 'stopped')
    """

    def __init__(
        self,
        *,
        config: PathArg | None = None,
        model: PathArg | None = None,
        delay: float | None = None,
        runtime: str = "auto",
        name: str = "joints",
        live: bool = True,
        lost_after: float = 1.0,
        camera: Mapping[str, float] | None = None,
        **hints: Unpack[SensorArguments],
    ) -> None:
        if "rate" in hints:
            raise InputError("a Processor takes no `rate`: give each frame its own `t`")
        settings, self._runtime = as_hints(hints), as_runtime(runtime)
        with option_errors():
            source = MemorySource(name=as_string(name, "name"), lost_after=lost_after)
        self._plan = plan_replay(
            [source],
            settings,
            model=as_model_name(model),
            delay=as_number(delay, "delay"),
            config=None if config is None else as_path(config, "config"),
        )
        self._name = source.name
        self._spec = replace(source.spec, origin="live", dated=True) if live else source.spec
        self._joints = JointsInput(settings, f"source {source.name}", self._warn_once)
        self._images = ImageInput(settings, camera, self._plan.model.card.rate)
        self._monitor = TrackerMonitor(source.lost_after) if live else None
        # The first frame shows whether the source is a camera, so the stages are built for it.
        self._stages: PacketProcessor | None = None
        self._is_camera: bool | None = None
        self._is_closed = False
        self._early_marks: list[tuple[str, Value]] = []
        self._outputs: list[Output] = []  # those that have not been returned yet
        self._warned = {""}

    def push_joints(self, t: float, joints: JointsArg, person: str | int | None = None) -> Settled:
        """Take one person's joints in one frame, in any axes and units.

        `t` is in seconds, and rises for each person. `joints` maps names to [x, y, z], or is an
        array of shape (joints, 3) in the order of the `layout`. A joint that is absent, None or NaN
        was not seen. For a frame that shows nobody, push `{}`, so that time still passes.

        2D keypoints are taken too, as [x, y] or [x, y, confidence] in pixels. Those with no
        `person` are tracked: push each of a frame's detections with the same `t`.

        >>> pose = edge.sample_joints(seconds=1).iloc[0]
        >>> names = [column[:-2] for column in pose.index if column.endswith("_x")]
        >>> joints = {name: [pose[f"{name}_{axis}"] for axis in "xyz"] for name in names}
        >>> with edge.Processor(up="z", units="m") as processor:
        ...     processor.push_joints(0.0, joints, person="ann")
        Settled(events=[], records=[])
        """
        self._check_takes(images=False)
        ready, self._is_camera = self._joints.convert(t, joints, person), False
        self._feed_poses(ready)
        return self._settled()

    def push_frame(
        self, t: float, rgb: ArrayLike | None = None, depth: ArrayLike | None = None
    ) -> Settled:
        """Take one frame of a camera: colour, depth, or both with the colour aligned to the depth.

        `t` is in seconds. `rgb` is uint8 of shape (height, width, 3), in RGB order. `depth` is
        uint16 of shape (height, width), with 0 where it is unknown, and needs `camera`.
        Colour also gives `item` records, each a moment after the hand has left the spot.

        >>> import numpy as np
        >>> wall = np.full((240, 320), 3000, np.uint16)  # 3 m away, with nobody before it
        >>> with edge.Processor(camera={"fx": 285, "fy": 285, "cx": 160, "cy": 120}) as processor:
        ...     processor.push_frame(0.0, depth=wall)
        Settled(events=[], records=[])
        """
        self._check_takes(images=True)
        frame, self._is_camera = self._images.convert(t, rgb, depth), True
        if frame:
            stages = self._stages or self._start(self._images.spec_for(frame))
            self._outputs.append(stages.feed(self._name, frame))
        return self._settled()

    def push_mark(self, key: str, value: Value = None) -> Settled:
        """Take a badge, an order or a scan, at the time of the newest frame.

        The record of a mark that comes before the first frame is returned with that frame.

        >>> with edge.Processor() as processor:
        ...     _ = processor.push_joints(0.0, {})
        ...     [record] = processor.push_mark("order", "A-17").records
        >>> record["type"], record["value"]
        ('mark', 'A-17')
        """
        self._check_open()
        mark = check_mark(key, value.item() if isinstance(value, np.generic) else value)
        if self._stages:
            self._outputs.append(self._stages.mark(self._name, *mark))
        else:
            self._early_marks.append(mark)
        return self._settled()

    def push_silence(self) -> Settled:
        """Say that the sensor has stopped sending, so that everyone is lost. Frames may follow.

        A pipeline notices this by its own clock, but a Processor acts only when it is called.

        >>> with edge.Processor() as processor:
        ...     processor.push_silence()
        Settled(events=[], records=[])
        """
        self._check_open()
        if self._monitor:
            self._monitor.forget()
        if self._stages:
            self._outputs.append(self._stages.silence(self._name))
        return self._settled()

    def close(self) -> Settled:
        """End the source, and return the ends of the open actions and the last work records.

        They are returned once, also by a call after the `with` block has closed the Processor.

        >>> with edge.Processor() as processor:
        ...     _ = processor.push_mark("order", "A-17")
        >>> [record["key"] for record in processor.close().records]
        ['order']
        """
        self._finish()
        return self._settled()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        if error_type is None:
            self._finish()
        self._is_closed, self._stages = True, None

    def _finish(self) -> None:
        if self._is_closed:
            return
        self._is_closed = True
        self._feed_poses(self._joints.flush())
        if self._stages or self._early_marks:
            self._outputs.append((self._stages or self._start(None)).close())
        self._stages = None

    def _check_open(self) -> None:
        if self._is_closed:
            raise InputError("this Processor is closed: make a new one")

    def _check_takes(self, images: bool) -> None:
        self._check_open()
        if self._is_camera not in (None, images):
            raise InputError("a Processor takes either joints or images: make one for each source")

    def _start(self, camera: CameraSpec | None) -> PacketProcessor:
        spec, plan = replace(self._spec, camera=camera), self._plan
        self._stages = stages = PacketProcessor(
            [spec], plan.model, plan.site, runtime=self._runtime
        )
        self._outputs += [stages.mark(self._name, *mark) for mark in self._early_marks]
        return stages

    def _feed_poses(self, batches: Iterable[Poses]) -> None:
        for poses in batches:
            if self._monitor:
                poses, faults = self._monitor.check(poses, time.monotonic())
                for fault in faults:
                    self._warn_once(fault.why)
            if len(poses):
                self._outputs.append((self._stages or self._start(None)).feed(self._name, poses))

    def _settled(self) -> Settled:
        settled = Settled([], [])
        for output in self._outputs:
            settled.events.extend(output.events)
            settled.records.extend(cast(list[Record], output.records))
            for packet in output.packets:
                self._warn_once(packet.why if packet.poses else "")
        self._outputs.clear()
        return settled

    def _warn_once(self, why: str) -> None:
        if why not in self._warned:
            self._warned.add(why)
            log.warning("source %s is degraded: %s", self._name, why)
