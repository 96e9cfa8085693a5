"""Notices, frame by frame, that a camera's people are seen on their side or head down."""

from collections.abc import Iterable

from calibration.camera import Intrinsics, Mounting
from calibration.skeleton import PELVIS
from engines.pose.finder import TrackedPerson
from engines.pose.rotation.bodies import implied_rotation

CELLS = 6  # along the picture's longer side. Each has one vote, however long someone stays in it
MIN_FRAMES = 3  # in a cell, for its vote
MIN_TURNED_FRAMES = 10  # in all cells, since someone may lean far over for a moment
MIN_MAJORITY = 4  # votes for a rotation, to each one for the picture as it is

SIDEWAYS = "people are seen only on their side, so either they lie or the camera is turned"
HEAD_DOWN = "people are seen only head down, so the camera may be upside down"


class RotationMonitor:
    """Counts the places in which people have been seen upright, and each other way up."""

    def __init__(self) -> None:
        self._frames: dict[tuple[int, float, float], int] = {}  # by rotation and cell
        self._votes = dict.fromkeys((0, 90, 180, 270), 0)
        self._totals = self._votes.copy()  # of frames

    @property
    def trouble(self) -> str:
        """The message for a picture that looks turned, or an empty string."""
        rotation = max(self._votes, key=self._votes.__getitem__)
        is_clear = self._votes[rotation] >= MIN_MAJORITY * self._votes[0]
        if not (rotation and is_clear and self._totals[rotation] >= MIN_TURNED_FRAMES):
            return ""
        return (
            f"{HEAD_DOWN if rotation == 180 else SIDEWAYS}: add {rotation} to `rotate` (--rotate), "
            "or give `rotate: 0` if the picture is right as it comes"
        )

    def update(self, people: Iterable[TrackedPerson], camera: Intrinsics, room: Mounting) -> None:
        """Adds one frame's people, whose joints were put in the room by that mounting."""
        for person in people:
            rotation = implied_rotation(person.pixels, room.to_camera(person.xyz))
            if rotation is not None:
                column, row = person.pixels[PELVIS] * CELLS // max(camera.width, camera.height)
                frames = self._frames.get((rotation, column, row), 0) + 1
                self._frames[rotation, column, row] = frames
                self._votes[rotation] += frames == MIN_FRAMES
                self._totals[rotation] += 1
