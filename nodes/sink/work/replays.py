"""Notes which files are played into the journal, so that a report can count each one once."""

import math
from collections.abc import Mapping

from calibration.poses import Poses
from nodes.storage.journal import Replay


class Replays:
    """The file that each source of this sink is playing, and how much of it has been played."""

    def __init__(self, epoch: str, takes: Mapping[str, str], next_seqs: tuple[int, int]) -> None:
        """`takes` identifies each source's file, unless the source says that by itself."""
        self._epoch = epoch
        self._playing: dict[str, Replay] = {}
        self.unsaved: dict[tuple[str, str], Replay] = {}
        for source, take in takes.items():
            self.begin(source, take, None, next_seqs)

    def begin(
        self, source: str, take: str, recorded_epoch: str | None, next_seqs: tuple[int, int]
    ) -> None:
        """Notes a new file. `next_seqs` are those of the next event and the next work record."""
        no_frames = math.inf, -math.inf
        self._update(Replay(self._epoch, source, take, recorded_epoch, *next_seqs, *no_frames))

    def note(self, source: str, poses: Poses) -> None:
        if (replay := self._playing.get(source)) and len(poses):
            since = min(replay.since, float(poses.t.min()))
            until = max(replay.until, float(poses.t.max()))
            self._update(replay._replace(since=since, until=until))

    def _update(self, replay: Replay) -> None:
        self._playing[replay.source] = self.unsaved[replay.source, replay.take] = replay
