"""Every message between the nodes. They all go one way: capture, preprocess, inference, sink."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import msgpack

from calibration.poses import Poses
from engines.dest.features import Steps
from engines.dest.presence import Moment
from engines.fusion.detections import Detections
from engines.pose.finder import View
from engines.pose.frame import Frame, Outlines
from nodes.packing import (
    pack_array,
    pack_frame,
    pack_poses,
    pack_view,
    unpack_array,
    unpack_frame,
    unpack_poses,
    unpack_view,
)

# What a packet with no frames says of its source.
RESTART = "restart"  # what came before may have holes: forget it
SILENCE = "silence"  # nothing has come for longer than `lost_after`
STOP = "stop"  # it has ended
# What a recording says took place between two frames. It passes every node.
MARK = "mark"  # another system sent one, whose JSON is in `why`
RELOAD = "reload"  # the settings changed to those of the file that was started at `unix`
WAIT = "wait"  # the source was still silent at `unix`, and work records came of that
DIED = "died"  # the sink died here; `why` has, as JSON, when the open actions were last seen
RESUME = "resume"  # a sink began the file started at `unix`; `why` has the work that it took up
TAKE = "take"  # the frames that follow are from another file, which `why` identifies
NOTES = (MARK, RELOAD, WAIT, DIED, RESUME, TAKE)

_COUNTS = [bytes([count]) for count in range(256)]
_pack = msgpack.Packer().pack  # making one for each packet would allocate 256 KiB


@dataclass(slots=True)
class Packet:
    """Each node adds its part, and passes the rest on."""

    source: str
    number: int  # counts the source's packets; the sink acknowledges it
    unix: float  # the wall clock when the first frame came, or when the mark was made
    mark: str = ""
    why: str = ""  # of a SILENCE; with joints, why they cannot be fully trusted
    stamps: tuple[float, ...] = ()  # monotonic: when it came into each node, and when it left
    poses: Poses | None = None  # from capture, or for a camera from inference
    steps: Steps | None = None  # features from preprocess, then scores from inference
    model: int = 0  # the number of the Setup that brought the model of those steps
    frame: Frame | None = None  # from a camera; it goes past preprocess only to be recorded
    view: View | None = None  # that frame from preprocess
    pictures: Mapping[str, Any] | None = None  # from inference: the message for each image topic
    outlines: Outlines | None = None  # from inference, where the frame is to be recorded
    detections: Detections | None = None  # a camera's, for its station; they stay in inference

    @property
    def rows(self) -> int:
        """What the nodes count as frames: each person in each frame of joints, or one image."""
        return len(self.poses) if self.poses else int(bool(self.frame or self.view))


def encode(packet: Packet) -> list[Any]:
    """A msgpack header, then each large array's own memory. The header's first byte counts them."""
    frames: list[Any] = [b""]
    poses, steps, outlines = packet.poses, packet.steps, packet.outlines
    header = _pack(
        (
            packet.source, packet.number, packet.unix, packet.mark, packet.why, packet.stamps,
            None if poses is None else pack_poses(poses, frames),
            steps and _pack_steps(steps, packet.model, frames),
            packet.frame and pack_frame(packet.frame, frames),
            packet.view and pack_view(packet.view, frames),
            packet.pictures,
            # Absent if there are none, so that a remote capture node's packets keep their form.
            *(pack_array(part, frames) for part in (vars(outlines).values() if outlines else ())),
        )
    )  # fmt: skip
    frames[0] = _COUNTS[len(frames) - 1] + header
    return frames


def decode(frames: Sequence[Any]) -> Packet:
    """Raises ValueError for anything that is no packet."""
    try:
        fields = msgpack.unpackb(frames[0][1:], use_list=False)
        source, number, unix, mark, why, stamps, poses, steps, frame, view, pictures = fields[:11]
        outlines = [unpack_array(part, frames) for part in fields[11:]]
        return Packet(
            source, number, unix, mark, why, stamps,
            poses and unpack_poses(poses, frames),
            steps and _unpack_steps(steps, frames),
            steps[2] if steps else 0,
            frame and unpack_frame(frame, frames),
            view and unpack_view(view, frames),
            pictures,
            Outlines(*outlines) if outlines else None,
        )  # fmt: skip
    except (TypeError, LookupError) as error:
        raise ValueError(f"no packet: {error}") from error


def _pack_steps(steps: Steps, model: int, frames: list[Any]) -> tuple[Any, ...]:
    values = pack_array(steps.values, frames)
    return steps.moments, values, model, pack_array(steps.missed, frames)


def _unpack_steps(fields: Sequence[Any], frames: Sequence[Any]) -> Steps:
    moments, values, _, missed = fields
    return Steps(
        list(map(Moment._make, moments)),
        unpack_array(values, frames),
        missed and unpack_array(missed, frames),
    )
