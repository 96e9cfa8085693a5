"""The calibration that Pose2Sim and Anipose write: a TOML table for each camera."""

import logging
import sys
from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PositiveFloat, ValidationError
from scipy.spatial.transform import Rotation

from calibration.camera import Intrinsics
from calibration.placement import FROM_CAMERA, Array, Lens, Placement, Rig
from engines.errors import InputError

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

log = logging.getLogger(__name__)

MAX_SPAN_M = 50.0  # between cameras. The file states no unit, so a wider span is in mm
MIN_UP_COSINE = 0.35  # between Z and the up that the cameras' poses imply


def _flat(values: Any) -> Any:
    """Flattens a vector that was written as a column, as OpenCV gives them."""
    return np.ravel(values).tolist() if isinstance(values, list) else values


Triple = Annotated[tuple[float, float, float], BeforeValidator(_flat)]


class CameraTable(BaseModel):
    """One table. A point `p` of the world is at `rotation` · p + `translation` for the camera."""

    model_config = ConfigDict(allow_inf_nan=False, coerce_numbers_to_str=True)

    name: str = ""
    size: tuple[Annotated[float, Field(ge=1)], Annotated[float, Field(ge=1)]]
    matrix: tuple[
        tuple[PositiveFloat, float, float], tuple[float, PositiveFloat, float], tuple[float, ...]
    ]
    distortions: Annotated[tuple[float, ...], BeforeValidator(_flat)] = Field((), max_length=8)
    rotation: Triple  # Rodrigues's vector
    translation: Triple
    fisheye: bool = False

    @property
    def lens(self) -> Lens:
        (fx, _, cx), (_, fy, cy), _ = self.matrix
        camera = Intrinsics(round(self.size[0]), round(self.size[1]), fx, fy, cx, cy)
        return Lens(camera, self.distortions, self.fisheye)


def read_cameras(text: str, place: str, names: Sequence[str]) -> Rig:
    """Reads the cameras' placements. `names` says which source each one is, in the file's order."""
    cameras = _cameras(text, place)
    if len(cameras) != len(names):
        raise InputError(
            f"{place} has {len(cameras)} cameras, and there are {len(names)} views: give one for "
            "each, in its order, or delete the tables of those that are left out"
        )
    own = [camera.name for camera in cameras]
    if own != list(names) and set(own) == set(names):
        log.warning("%s: cameras go by their order, so %s are taken as %s", place, own, list(names))
    to_world = Rotation.from_rotvec([camera.rotation for camera in cameras]).inv()
    positions = -to_world.apply([camera.translation for camera in cameras])
    if np.ptp(positions, axis=0).max() > MAX_SPAN_M:
        log.info("%s: its lengths are taken as millimetres", place)
        positions /= 1000
    rotations = to_world.as_matrix() @ FROM_CAMERA.T
    upright = _upright(rotations, place)
    placements = (
        Placement(upright @ rotation, upright @ position, lens=camera.lens)
        for camera, rotation, position in zip(cameras, rotations, positions, strict=True)
    )
    return Rig(tuple(placements), levelled=bool(upright[2, 2] == 1))


def _cameras(text: str, place: str) -> list[CameraTable]:
    try:
        tables = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{place}: this is not TOML ({error})") from error
    cameras = []
    for key, table in tables.items():
        if isinstance(table, dict) and table.keys() & {"matrix", "rotation", "translation"}:
            try:
                cameras.append(CameraTable.model_validate(table))
            except ValidationError as error:
                fault = error.errors()[0]
                raise InputError(
                    f"{place}: [{key}] {fault['loc'][0]}: {fault['msg']}. Give a calibration as "
                    "Pose2Sim or Anipose writes it"
                ) from error
    return cameras


def _upright(rotations: Array, place: str) -> Array:
    """The turn that puts Z up. A frame that is a camera's or a board's may have any axis there.

    A camera looks ahead or down, so up lies between the top of its image and its back.
    """
    tops, backs = rotations[..., 2].mean(axis=0), -rotations[..., 1].mean(axis=0)
    if (tops + backs)[2] / np.sqrt(2) > MIN_UP_COSINE:
        return np.eye(3)
    up = tops + 0.5 * backs
    axis = int(np.abs(up).argmax())
    sign = np.sign(up[axis]) or 1.0
    if (axis, sign) != (2, 1):
        name = "-" * int(sign < 0) + "XYZ"[axis]
        log.warning("%s: %s is nearest to up, so the frame is turned to make it Z", place, name)
    z, x = sign * np.eye(3)[axis], np.eye(3)[int(axis == 0)]
    return np.array([x, np.cross(z, x), z])
