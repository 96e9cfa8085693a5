"""OptiTrack Motive's skeletons, over NatNet 3 and 4."""

from collections.abc import Iterator
from contextlib import closing
from typing import TYPE_CHECKING, Literal

from calibration.axes import Handedness
from nodes.capture.live import LiveJoints
from nodes.capture.mocap.udp import Port
from nodes.files.hints import BodyHints
from nodes.source import Reading, Source

if TYPE_CHECKING:
    from nodes.capture.mocap.motive import Motive


class NatNetSource(Source, BodyHints):
    """The source `natnet`."""

    kind: Literal["natnet"] = "natnet"
    host: str = "127.0.0.1"  # Motive's Local Interface
    port: Port = 1510  # its command port; it tells us the rest
    interface: str | None = None  # this machine's address; by default, the one that leads to `host`
    handedness: Handedness | None = "right"

    def check(self) -> None:
        self.check_files()
        self._motive().close()

    def stream(self) -> Iterator[Reading]:
        joints = LiveJoints(self, f"source {self.name}", "m")
        with closing(self._motive()) as motive:
            while True:
                yield from joints.convert(list(motive.hear()), motive.why())

    def _motive(self) -> "Motive":
        from nodes.capture.mocap.motive import Motive

        return Motive(self.host, self.port, self.interface, f"source {self.name}")
