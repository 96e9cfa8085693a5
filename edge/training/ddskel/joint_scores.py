"""How near a finder's joints come to the true ones, by each way of reading their depth."""

from collections import defaultdict

import numpy as np
from numpy.typing import NDArray

from calibration.kinematics import Array
from calibration.poses import STANDARD
from calibration.skeleton import ANKLES, HEAD, KNEES, SHOULDERS, WRISTS
from engines.pose.depth.lifting import SURFACE_TO_JOINT_M, lift
from engines.pose.finder import Figure, Findings, Thumbnail

MAX_ERROR_M = 0.10  # of a joint that counts as correct
_MAX_MATCH_ERROR_M = 0.5  # the median error of a figure that is taken for the true person
_MAX_BURIED_M = SURFACE_TO_JOINT_M[:, None] + 0.06  # a joint further behind the surface is hidden
_OTHER_METHODS = ("around", "network", "pixel")
_LEFT, _RIGHT = SHOULDERS
_UPPER = [joint for joint in range(len(STANDARD)) if joint not in KNEES + ANKLES]


class JointScores:
    """The share of joints found correctly. A missed person or joint counts as wrong."""

    def __init__(self) -> None:
        self._errors: dict[str, list[Array]] = defaultdict(list)
        self._frames = self._found = self._false = self._turned = 0
        self._heads: list[bool] = []  # for each person whose head is in view, whether found

    def add(self, found: Findings, image: Thumbnail, people: Array) -> None:
        """Scores one frame against (people, 15, 3) true joints. One that is NaN is not scored."""
        unmatched = [_lift_each_way(figure, image, found.axis) for figure in found.figures]
        unmatched = [one for one in unmatched if not np.isnan(one["axis"]).all()]
        for truth in people:
            gaps = [np.nanmedian(np.linalg.norm(r["axis"] - truth, axis=1)) for r in unmatched]
            is_found = min(gaps, default=np.inf) < _MAX_MATCH_ERROR_M
            match = unmatched.pop(int(np.argmin(gaps))) if is_found else {}
            self._found += bool(is_found)
            if is_found:
                across = match["network"][_LEFT] - match["network"][_RIGHT]
                self._turned += bool(across @ (truth[_LEFT] - truth[_RIGHT]) < 0)
            for method in ("axis", *_OTHER_METHODS):
                errors = np.linalg.norm(match.get(method, np.nan) - truth, axis=1)
                errors = np.nan_to_num(errors, nan=np.inf)
                self._errors[method].append(np.where(np.isnan(truth[:, 0]), np.nan, errors))
            in_view = _in_view(truth, image)
            self._errors["in_view"].append(np.where(in_view, self._errors["axis"][-1], np.nan))
            self._heads += [bool(is_found)] * int(in_view[HEAD])
        self._frames += 1
        self._false += len(unmatched)

    def summary(self) -> dict[str, float]:
        """Returns the counts, and the shares in percent."""
        return {
            "frames": self._frames,
            "found": round(100 * self._found / max(len(self._errors["axis"]), 1), 1),
            "found_head_in_view": round(100 * sum(self._heads) / max(len(self._heads), 1), 1),
            "false_people": self._false,
            "joints": self._percent_correct("axis"),
            "wrists": self._percent_correct("axis", WRISTS),
            "wrists_in_view": self._percent_correct("in_view", WRISTS),
            "turned_round": round(100 * self._turned / max(self._found, 1), 1),  # of those found
            "upper_body": self._percent_correct("axis", _UPPER),
        }

    def by_reading(self) -> dict[str, float]:
        """Returns the same shares, had the joints been lifted by the other methods."""
        return {
            f"{part}_by_{method}": self._percent_correct(method, joints)
            for method in _OTHER_METHODS
            for part, joints in (("joints", None), ("wrists", WRISTS))
        }

    def _percent_correct(self, method: str, joints: list[int] | None = None) -> float:
        errors = np.reshape(self._errors[method], (-1, len(STANDARD)))[:, joints or slice(None)]
        correct, scored = (errors < MAX_ERROR_M).sum(), (~np.isnan(errors)).sum()
        return round(float(100 * correct / max(scored, 1)), 1)


def _in_view(joints: Array, image: Thumbnail) -> NDArray[np.bool_]:
    """Whether each of (15, 3) joints lies just under the surface at its pixel, or one beside it."""
    around = np.indices((3, 3)).reshape(2, -1).T - 1
    places = np.rint(np.nan_to_num(image.camera.project(joints), nan=-9)[:, None] + around)
    inside = places.clip(0, np.subtract(image.depth.shape[::-1], 1)).astype(int)
    buried = joints[:, 2:] - image.depth[inside[..., 1], inside[..., 0]]
    return ((inside == places).all(axis=2) & (buried > 0) & (buried < _MAX_BURIED_M)).max(1)


def _lift_each_way(
    figure: Figure, image: Thumbnail, axis: NDArray[np.float32] | None
) -> dict[str, Array]:
    """Returns (15, 3) joints by each method. All have the same pixels and missing joints."""
    nobody = np.full((len(STANDARD), 3), np.nan)
    lifted = lift(figure, image, axis), lift(figure, image, None)
    on_axis, around = (nobody if xyz is None else xyz for xyz in lifted)
    last_pixel = np.subtract(image.depth.shape[::-1], 1)
    columns, rows = np.rint(figure.pixels).astype(int).clip(0, last_pixel).T
    at_pixel = image.depth[rows, columns] + SURFACE_TO_JOINT_M
    own = nobody[:, 2] if figure.depth is None else figure.depth
    kept = np.where(np.isnan(on_axis), np.nan, 1)
    return {
        "axis": on_axis,
        "around": around,
        "network": kept * image.camera.deproject(figure.pixels, own),
        "pixel": kept * image.camera.deproject(figure.pixels, at_pixel),
    }
