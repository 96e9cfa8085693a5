"""Every message between the nodes. They all go one way: capture, preprocess, inference, sink."""

from collections.abc import Sequence
from typing import Any

import msgpack

from engines.dest.features.featurizer import Steps
from engines.dest.features.presence import Moment
from engines.pose.frame import Outlines
from engines.stages.packet import Packet
from nodes.transport.packing import (
    pack_array,
    pack_frame,
    pack_poses,
    pack_view,
    unpack_array,
    unpack_frame,
    unpack_poses,
    unpack_view,
)

_COUNTS = [bytes([count]) for count in range(256)]
_pack = msgpack.Packer().pack  # making one for each packet would allocate 256 KiB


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
