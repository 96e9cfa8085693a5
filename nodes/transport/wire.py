"""Encodes and decodes the packets that pass from capture through to the sink."""

from collections.abc import Sequence
from typing import Any

import msgpack

from engines.dest.features.featurizer import Steps
from engines.dest.features.presence import Moment
from engines.stages.packet import Packet
from nodes.transport.packing import (
    pack_array,
    pack_frame,
    pack_poses,
    pack_view,
    unpack_array,
    unpack_frame,
    unpack_items,
    unpack_poses,
    unpack_view,
)

_COUNTS = [bytes([count]) for count in range(256)]
_pack = msgpack.Packer().pack  # making one for each packet would allocate 256 KiB


def encode(packet: Packet) -> list[Any]:
    """A msgpack header, then each large array's own memory. The header's first byte counts them."""
    frames: list[Any] = [b""]
    poses, steps = packet.poses, packet.steps
    has_images = packet.frame or packet.view or packet.pictures or packet.heads is not None
    header = _pack(
        (
            packet.source, packet.number, packet.unix, packet.kind, packet.text, packet.stamps,
            None if poses is None else pack_poses(poses, frames),
            steps and _pack_steps(steps, packet.model, frames),
            _pack_images(packet, frames) if has_images else None,
            packet.items,
        )
    )  # fmt: skip
    frames[0] = _COUNTS[len(frames) - 1] + header
    return frames


def decode(frames: Sequence[Any]) -> Packet:
    """The packet that `encode` was given. Raises ValueError for anything else."""
    try:
        fields = msgpack.unpackb(frames[0][1:], use_list=False)
        source, number, unix, kind, text, stamps, poses, steps, images, items = fields
        packet = Packet(source, number, unix, kind, text, stamps, items=unpack_items(items))
        if poses is not None:
            packet.poses = unpack_poses(poses, frames)
        if steps is not None:
            packet.steps, packet.model = _unpack_steps(steps, frames), steps[2]
        if images is not None:
            frame, view, packet.pictures, heads = images
            packet.frame = frame and unpack_frame(frame, frames)
            packet.view = view and unpack_view(view, frames)
            packet.heads = heads and unpack_array(heads, frames)
    except (TypeError, LookupError, OverflowError) as error:
        raise ValueError(f"no packet: {error}") from error
    return packet


def _pack_images(packet: Packet, frames: list[Any]) -> tuple[Any, ...]:
    frame = packet.frame and pack_frame(packet.frame, frames)
    view = packet.view and pack_view(packet.view, frames)
    return frame, view, packet.pictures, pack_array(packet.heads, frames)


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
