"""A recording as a source."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Literal

from pydantic import Field, PrivateAttr

from calibration.poses import Poses
from engines.errors import InputError
from nodes.capture.cameras.recordings import filmed
from nodes.capture.recorded import recorded_sources
from nodes.capture.takes import is_filmed, read_poses
from nodes.files.hints import Hints
from nodes.settings import ConfigPath
from nodes.source import Origin, Reading, Source, paced
from nodes.storage.recordings.format import is_recording


class FileSource(Source, Hints):
    """The source `file`: any recording that edge reads."""

    kind: Literal["file"] = "file"
    path: ConfigPath
    speed: float | None = Field(default=1.0, gt=0)  # None is as fast as the pipeline goes

    # What `check` surveyed, so that the capture node neither surveys nor logs a second time.
    _checked: Iterator[Poses] | None = PrivateAttr(None)

    @property
    def origin(self) -> Origin:
        return "replay"

    def parts(self) -> Sequence[Source]:
        """A recording of edge's own brings its sources, and one of images is a camera's."""
        if is_recording(self.path):
            return recorded_sources([self.path], self.speed)
        try:
            images = is_filmed(self.path)
        except InputError:  # `check` says so, since a config may be read where its files are not
            images = False
        return [filmed(self.name, self.path, self, self.speed) if images else self]

    def files(self) -> Sequence[Path]:
        return [self.path]

    def check(self) -> None:
        self._checked = self._checked or read_poses(self.path, self, labels=False)

    def has_picture(self) -> bool:
        if self.image_size:
            return True
        self.check()
        assert self._checked
        first = list(islice(self._checked, 1))
        self._checked = chain(first, self._checked)
        return any(poses.image_size for poses in first)

    def stream(self) -> Iterator[Reading]:
        poses, self._checked = self._checked or read_poses(self.path, self, labels=False), None
        yield from poses if self.speed is None else paced(poses, self.speed)
