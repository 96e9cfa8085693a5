"""Xsens MVN's network streamer: UDP datagrams of type 02, positions and quaternions."""

import socket
import struct
import time
from collections.abc import Iterator
from typing import Literal

import numpy as np

from calibration.axes import Handedness, Up
from calibration.kinematics import Array
from calibration.layouts import built_in
from engines.errors import InputError
from nodes.capture.live import LiveJoints, Observation, Received
from nodes.capture.mocap.udp import RECENT_S, Port, address_of, listen, receive
from nodes.files.hints import BodyHints
from nodes.source import Malformed, Reading, Source

# "MXTP", type, sample, piece (its top bit marks the last), items, milliseconds, character.
HEADER = struct.Struct(">4s2sIBBIB7x")
SEGMENT = np.dtype([("id", ">u4"), ("position", ">f4", 3), ("rotation", ">f4", 4)])
POSE = b"02"
LAST_PIECE = 0x80


class XsensSource(Source, BodyHints):
    """The source `xsens`."""

    kind: Literal["xsens"] = "xsens"
    interface: str = "127.0.0.1"  # the address of this machine that MVN streams to
    port: Port = 9763
    insecure: bool = False
    # The unit is left to the body: the specification says centimetres, and MVN sends metres.
    up: Up | None = "z"
    handedness: Handedness | None = "right"

    def check(self) -> None:
        self.check_files()
        self._listen().close()

    def stream(self) -> Iterator[Reading]:
        joints, assembler = LiveJoints(self, f"source {self.name}"), SampleAssembler()
        silent = (
            f"nothing reaches UDP {self.interface}:{self.port}; in MVN's Network Streamer, add "
            "this machine and port as a destination, and check `interface` and the firewall"
        )
        with self._listen() as listener:
            while True:
                heard = [h for data, _ in receive([listener]) for h in assembler.hear(data)]
                yield from joints.convert(heard, assembler.why() or silent)

    def _listen(self) -> socket.socket:
        place = f"source {self.name}"
        address = address_of(self.interface, f"{place}: interface")
        if not address.startswith("127.") and not self.insecure:
            raise InputError(
                f"{place}: interface: anyone who reaches {address} could send poses, since MVN's "
                "protocol has no keys; keep that network private and say `insecure: true`"
            )
        return listen(address, self.port, place)


class SampleAssembler:
    """Joins the datagrams of each character's sample."""

    def __init__(self) -> None:
        self._names = built_in()["xsens"].order  # segment 1 is the first; props and fingers follow
        self._partial: dict[int, tuple[int, Array]] = {}  # by character: a sample and its segments
        self._other_type, self._other_at = b"", -np.inf

    def hear(self, datagram: bytes) -> Iterator[Received]:
        if len(datagram) < HEADER.size or not datagram.startswith(b"MXTP"):
            yield Malformed("a datagram is not from MVN: it does not start with an MXTP header")
            return
        _, kind, sample, piece, items, milliseconds, character = HEADER.unpack_from(datagram)
        if kind != POSE:
            self._other_type, self._other_at = kind, time.monotonic()
            return
        if len(datagram) < HEADER.size + items * SEGMENT.itemsize:
            yield Malformed(f"a pose datagram is too short for its {items} segments")
            return

        begun, xyz = self._partial.pop(character, (None, None))
        if xyz is None or begun != sample:
            xyz = np.full((len(self._names), 3), np.nan)
        segments = np.frombuffer(datagram, SEGMENT, items, HEADER.size)
        body = segments[(segments["id"] >= 1) & (segments["id"] <= len(self._names))]
        xyz[body["id"] - 1] = body["position"]
        if piece & LAST_PIECE:
            yield Observation(milliseconds / 1000, str(character), self._names, xyz)
        else:
            self._partial[character] = sample, xyz

    def why(self) -> str:
        if time.monotonic() - self._other_at > RECENT_S:
            return ""
        return (
            f"MVN streams datagrams of type {self._other_type.decode('latin-1')!r} but no poses; "
            "in its Network Streamer, tick 'Position + Orientation (Quaternion)'"
        )
