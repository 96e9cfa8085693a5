"""The calibration that Pose2Sim, Anipose, FreeMoCap and Caliscope write: a TOML table a camera.

None of them states a unit or which way is up, so the placements are in the file's own.
"""

import json
import logging
import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PositiveFloat,
    ValidationError,
    model_validator,
)
from scipy.spatial.transform import Rotation

from calibration.camera import FOV_RANGE, Intrinsics, Mounting
from calibration.fitting.single_camera import mounting_of
from calibration.placement import FROM_CAMERA, Lens, Placement, Rig
from engines.errors import InputError

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

log = logging.getLogger(__name__)

PROGRAMS = "Pose2Sim, Anipose, FreeMoCap or Caliscope"
MAX_DEPTH = 3  # of the tables in which cameras are looked for


def _flat(values: Any) -> Any:
    """Flattens a vector that was written as a column, as OpenCV gives them."""
    return np.ravel(values).tolist() if isinstance(values, list) else values


def _rotation_vector(values: Any) -> Any:
    """Takes Rodrigues's vector, or the 3 by 3 matrix that Caliscope used to write."""
    if not (isinstance(values := _flat(values), list) and len(values) == 9):
        return values
    matrix = np.array([float(str(value)) for value in values]).reshape(3, 3)
    if not (np.allclose(matrix @ matrix.T, np.eye(3), atol=0.02) and np.linalg.det(matrix) > 0):
        raise ValueError("this matrix is no rotation, for it stretches or mirrors")
    return Rotation.from_matrix(matrix).as_rotvec().tolist()


def _used_terms(values: Any) -> Any:
    """Drops the zeros with which OpenCV pads its rational model to 14 terms."""
    values = _flat(values)
    return values[:8] if isinstance(values, list) and not any(values[8:]) else values


Number = Annotated[float, Field(ge=-1e9, le=1e9)]
Triple = tuple[Number, Number, Number]
Side = Annotated[float, Field(ge=1, le=1e6)]


class CameraTable(BaseModel):
    """One table. A point `p` of the world is at `rotation` · p + `translation` for the camera."""

    model_config = ConfigDict(allow_inf_nan=False, coerce_numbers_to_str=True)

    name: str
    size: tuple[Side, Side]
    matrix: tuple[
        tuple[PositiveFloat, float, float], tuple[float, PositiveFloat, float], tuple[float, ...]
    ]
    distortions: Annotated[tuple[float, ...], BeforeValidator(_used_terms)] = Field(
        (), max_length=8
    )
    rotation: Annotated[Triple, BeforeValidator(_rotation_vector)] | None = None
    translation: Annotated[Triple, BeforeValidator(_flat)] | None = None
    fisheye: bool = False

    @model_validator(mode="after")
    def _is_opencvs_matrix(self) -> "CameraTable":
        if any(self.matrix[2][:2]):
            raise ValueError(
                "its matrix is transposed, as MATLAB writes it: the last row is 0, 0, 1"
            )
        return self

    @property
    def lens(self) -> Lens:
        (fx, _, cx), (_, fy, cy), _ = self.matrix
        camera = Intrinsics(round(self.size[0]), round(self.size[1]), fx, fy, cx, cy)
        return Lens(camera, self.distortions, self.fisheye)

    @property
    def placement(self) -> Placement | None:
        """None if only the lens was calibrated."""
        if self.rotation is None or self.translation is None:
            return None
        to_world = Rotation.from_rotvec(self.rotation).inv()
        position = -to_world.apply(self.translation)
        return Placement(to_world.as_matrix() @ FROM_CAMERA.T, position, lens=self.lens)


def read_cameras(text: str, place: Path, views: int) -> list[CameraTable]:
    """Reads a file that should have a camera for each of so many views."""
    try:
        tables = dict(_camera_tables(tomllib.loads(text)))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{place}: this is not TOML ({error})") from error
    if not tables:
        raise InputError(
            f"{place} has no table with a camera's `matrix`, `rotation` and `translation`: give "
            f"the calibration that {PROGRAMS} wrote"
        )
    if len(tables) != views:  # Caliscope keeps the tables of cameras that it does not use
        tables = {key: table for key, table in tables.items() if _is_in_use(table)} or tables
    if len(tables) != views:
        cure = (
            "give all of its videos with --fuse, or keep only this camera's table"
            if views == 1
            else "give one for each, in its order, or delete the tables of those that are left out"
        )
        has = f"{len(tables)} camera{'s' * (len(tables) > 1)}"
        given = "is 1 view" if views == 1 else f"are {views} views"
        raise InputError(f"{place} has {has}, and there {given}: {cure}")
    return [_validated(key, tables[key], place) for key in _in_order(list(tables))]


def read_toml_rig(text: str, place: Path, names: Sequence[str]) -> Rig:
    """Reads a station's cameras. `names` says which source each one is, in the file's order."""
    cameras = read_cameras(text, place, len(names))
    own = [camera.name for camera in cameras]
    if own != list(names) and set(own) == set(names):
        log.warning("%s: cameras go by their order, so %s are taken as %s", place, own, list(names))
    cure = "calibrate the extrinsics too"
    if unplaced := [camera.name for camera in cameras if not camera.placement]:
        raise InputError(f"{place}: {unplaced[0]} lacks its `rotation` or `translation`: {cure}")
    placements = tuple(filter(None, (camera.placement for camera in cameras)))
    if not (rig := Rig(placements, levelled=True, unknown="frame")).span:
        raise InputError(f"{place} has all cameras in one place, so it holds only lenses: {cure}")
    return rig


def read_toml_mounting(text: str, place: Path) -> Mounting:
    """Reads the file of a camera that works alone."""
    (camera,) = read_cameras(text, place, 1)
    mounting = mounting_of(camera.placement) if camera.placement else Mounting()
    if not mounting.knows_tilt:
        log.warning("%s: its frame is not clearly the floor's, so only its lens is used", place)
    else:
        log.info("%s: its lens and its tilt of %.1f° are used, and no height", place, mounting.tilt)
    return replace(mounting, fov=float(np.clip(camera.lens.camera.fov, *FOV_RANGE)))


def as_toml(names: Sequence[str], rig: Rig) -> str:
    """A rig of cameras with lenses, in the layout of Pose2Sim and Anipose."""
    lines = []
    for number, (name, one) in enumerate(zip(names, rig.placements, strict=True), 1):
        assert one.lens
        image, to_camera = one.lens.camera, (one.turned(-one.lens.turns).rotation @ FROM_CAMERA).T
        table = {
            "name": name,
            "size": [image.width, image.height],
            "matrix": [[image.fx, 0.0, image.cx], [0.0, image.fy, image.cy], [0.0, 0.0, 1.0]],
            "distortions": one.lens.distortion,
            "rotation": Rotation.from_matrix(to_camera).as_rotvec().tolist(),
            "translation": (-to_camera @ one.position).tolist(),
            "fisheye": one.lens.fisheye,
        }
        pairs = (f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in table.items())
        lines += [f"[cam_{number:02}]", *pairs, ""]
    return "\n".join(lines)


def _camera_tables(table: Any, *keys: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yields each camera's table under its dotted key. Caliscope's are `[cameras.0]` and so on."""
    if isinstance(table, list):
        table = {str(number): entry for number, entry in enumerate(table)}
    if not isinstance(table, dict) or len(keys) > MAX_DEPTH:
        return
    # Caliscope's tables for pairs of cameras have a rotation too, but no lens.
    if "matrix" in table or ("size" in table and table.keys() & {"rotation", "cam_id", "port"}):
        yield ".".join(keys) or "camera", {k: v for k, v in table.items() if v != "null"}
    else:
        for key, inner in table.items():
            yield from _camera_tables(inner, *keys, key)


def _is_in_use(table: dict[str, Any]) -> bool:
    return table.get("ignore") is not True and "rotation" in table


def _in_order(keys: list[str]) -> list[str]:
    """The file's order, unless a writer sorted numbered tables as text, with 10 before 2."""
    stems = {re.sub(r"[0-9]{1,9}$", "#", key) for key in keys}
    is_sorted_as_text = len(stems) == 1 and keys == sorted(keys)
    return sorted(keys, key=len) if is_sorted_as_text else keys


def _validated(key: str, table: dict[str, Any], place: Path) -> CameraTable:
    try:
        return CameraTable.model_validate({"name": key} | table)
    except ValidationError as error:
        fault = error.errors()[0]
        where = " ".join([f"[{key}]", *map(str, fault["loc"][:1])])
        raise InputError(
            f"{place}: {where}: {fault['msg'].removeprefix('Value error, ')}. Give a calibration "
            f"as {PROGRAMS} writes it"
        ) from error
