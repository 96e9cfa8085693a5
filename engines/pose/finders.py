"""The finders by name, and what each one needs."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from engines import model_folder
from engines.ddskel.card import BUNDLED, graph_of
from engines.pose.blazepose import model_files

FinderName = Literal["blazepose", "ddskel"]

# The degrees below the horizon between which each one works, as docs/camera.md measures it.
TILT_RANGES: dict[FinderName, tuple[float, float]] = {"blazepose": (-15, 45), "ddskel": (-15, 95)}
MAX_ROLL = 15  # degrees
# The item detector's graph, which runs wherever hands are tracked.
ITEMS_GRAPH = model_folder.BUNDLED / "change-classifier/items.onnx"


@dataclass(frozen=True)
class FinderChoice:
    """Which finder a camera uses, and where its files are."""

    name: FinderName
    ddskel: Path | None = None  # a model's folder; BlazePose too lifts along its medial axis
    blazepose_files: Path | None = None
    fall_back_to_depth: bool = False  # whether DDSkel takes the frames that have no colour
    masks: bool = False  # whether BlazePose gives each person's pixels too
    hands: bool = True  # whether hands are tracked too, which needs colour and so BlazePose
    is_upright: bool = False  # whether the user has said so, which leaves no rotation to watch for

    @property
    def tracks_hands(self) -> bool:
        return self.hands and self.name == "blazepose"

    def graphs(self) -> list[Path]:
        """Returns the ONNX graphs that the camera needs, and downloads any that are missing."""
        names = model_files.BODY_GRAPHS if self.name == "blazepose" else ()
        fetched = [model_files.graph(name, self.blazepose_files) for name in names]
        if self.tracks_hands:
            fetched += [*model_files.hand_graphs(self.blazepose_files, retry=True), ITEMS_GRAPH]
        return [graph_of(self.ddskel or BUNDLED), *fetched]
