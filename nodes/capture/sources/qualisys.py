"""Qualisys Track Manager's skeletons."""

from collections.abc import Iterator
from contextlib import closing
from typing import Literal

from calibration.axes import Handedness
from nodes.capture.live import LiveJoints
from nodes.capture.mocap.udp import Port, address_of
from nodes.files.hints import BodyHints
from nodes.source import Reading, Source


class QualisysSource(Source, BodyHints):
    """The source `qualisys`."""

    kind: Literal["qualisys"] = "qualisys"
    host: str = "127.0.0.1"
    port: Port = 22223  # QTM's base port plus one, which is little-endian
    handedness: Handedness | None = "right"

    def check(self) -> None:
        self.check_files()
        address_of(self.host, f"source {self.name}: host")

    def stream(self) -> Iterator[Reading]:
        from nodes.capture.mocap.qtm import Qtm

        joints, qtm = LiveJoints(self, f"source {self.name}", "mm"), Qtm(self.host, self.port)
        with closing(qtm.listen()) as batches:
            for heard in batches:
                yield from joints.convert(heard, qtm.why)
