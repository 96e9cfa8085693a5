"""What NatNet 3 and 4 packets say about skeletons. The `natnet` library knows their fields."""

import socket
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from natnet import data_descriptions as described
from natnet.data_frame import DataFrame, Skeleton
from natnet.packet_buffer import PacketBuffer
from natnet.server_info import ServerInfo
from natnet.version import Version

from calibration import kinematics
from nodes.capture.live import Observation, as_person

HEADER = struct.Struct("<HH")  # the message's type, and the size of the rest
CONNECTION = struct.Struct("<QH?4s")  # clock rate, data port, whether multicast, the group

# A frame does not say whether its bones are relative to their parents. If they are, none is
# further from the origin than a thigh is long; a body in the room always has one that is.
MAX_BONE_M = 0.65


class Message(IntEnum):
    """The kinds of NatNet packet."""

    CONNECT = 0
    SERVER_INFO = 1
    REQUEST_DESCRIPTIONS = 4
    DESCRIPTIONS = 5
    FRAME = 7
    DISCONNECT = 9
    KEEP_ALIVE = 10


def request(message: Message) -> bytes:
    body = b"Ping\0" if message == Message.CONNECT else b""
    return HEADER.pack(message, len(body)) + body


@dataclass(frozen=True)
class MotiveServer:
    """Motive's protocol version and multicast group."""

    version: tuple[int, int]  # of the protocol
    group: tuple[str, int] | None  # where it multicasts


def read_server(body: bytes) -> MotiveServer:
    buffer = PacketBuffer(body)
    version = ServerInfo.read_from_buffer(buffer, Version(3)).nat_net_protocol_version
    group = None
    if len(body) >= buffer.pointer + CONNECTION.size:
        _, port, multicast, address = buffer.read(CONNECTION)
        group = (socket.inet_ntoa(address), port) if multicast else None
    return MotiveServer((version.major, version.minor), group)


class SkeletonDescription:
    """One skeleton's bones and their parents, which are needed to read its frames."""

    def __init__(self, description: described.SkeletonDescription) -> None:
        bones = description.rigid_body_descriptions
        self.person = as_person(description.name, description.id_num)
        self._names = tuple(bone.name.removeprefix(description.name + "_") for bone in bones)
        self._index = {_bone_id(bone.id_num): i for i, bone in enumerate(bones)}
        parents = [self._index.get(_bone_id(bone.parent_id), i) for i, bone in enumerate(bones)]
        self._parents = [kinematics.ROOT if p == i else p for i, p in enumerate(parents)]
        self._is_child = np.array(self._parents) != kinematics.ROOT

    def see(self, t: float, skeleton: Skeleton, trust_flags: bool) -> Observation:
        poses = np.full((len(self._names), 7), np.nan)
        for bone in skeleton.rigid_bodies:
            index = self._index.get(_bone_id(bone.id_num))
            if index is not None and (bone.tracking_valid or not trust_flags):
                poses[index] = (*bone.pos, *bone.rot)
        xyz = poses[:, :3]
        if not (np.linalg.norm(xyz[self._is_child], axis=-1) > MAX_BONE_M).any():
            rotations = kinematics.from_quaternions(poses[None, :, 3:])
            xyz = kinematics.positions(self._parents, xyz[None], rotations)[0]
        return Observation(t, self.person, self._names, xyz)


def read_rigs(body: bytes, server: MotiveServer) -> dict[int, SkeletonDescription]:
    return {
        each.id_num: SkeletonDescription(each) for each in _skeletons(PacketBuffer(body), server)
    }


def read_frame(body: bytes, server: MotiveServer) -> DataFrame:
    return DataFrame.read_from_buffer(PacketBuffer(body), Version(*server.version))


def _skeletons(
    buffer: PacketBuffer, server: MotiveServer
) -> Iterator[described.SkeletonDescription]:
    """Yields the skeletons alone. The library misreads force plates, and refuses new types."""
    kinds = (
        described.MarkerSetDescription,
        described.RigidBodyDescription,
        described.SkeletonDescription,
    )
    for _ in range(buffer.read_uint32()):
        kind = buffer.read_uint32()
        end = buffer.read_uint32() + buffer.pointer if server.version >= (4, 1) else None
        if kind < len(kinds):
            description = kinds[kind].read_from_buffer(buffer, Version(*server.version))
            if isinstance(description, described.SkeletonDescription):
                yield description
        elif end is None:
            return  # Motive lists its skeletons before its plates, devices and cameras
        buffer.pointer = end or buffer.pointer


def _bone_id(number: int) -> int:
    return number & 0xFFFF  # frames put the skeleton's id in the upper half
