"""OptiTrack Motive's CSV export: its skeletons' bones or, where it has none, its markers."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import reduce
from itertools import dropwhile, pairwise, zip_longest
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from calibration import kinematics
from calibration.retarget import fold, no_body_message, recognise
from engines.errors import InputError
from nodes.files.hints import Hints, units_called
from nodes.files.joints.export import Export, Frames
from nodes.files.tables.clock import RowClock
from nodes.files.tables.table import Table

_TYPES = {"type", "bone", "marker", "rigidbody"}

# Older exports name no parents. These are the chains of Motive's own and its FBX bone names.
_CHAINS = (
    "root ab chest neck head",
    "chest {s}shoulder {s}uarm {s}farm {s}hand",
    "root {s}thigh {s}shin {s}foot {s}toe",
    "root spine spine1",
    "spine1 {side}shoulder {side}arm {side}forearm {side}hand",
    "root {side}upleg {side}leg {side}foot {side}toebase",
)
_PARENT = {
    child: parent
    for side in ("left", "right")
    for chain in _CHAINS
    for parent, child in pairwise(chain.format(s=side[0], side=side).split())
}


@dataclass
class _Point:
    parent: str = ""
    columns: dict[str, int] = field(default_factory=dict)  # by "positionx", "rotationw" and so on


def read(path: Path, hints: Hints) -> Export:
    table = Table(path, _is_axis_row, "the rows of types, names and axes that Motive writes")
    above = [row for row in table.above if any(row)]
    top = next(i for i, row in enumerate(above) if fold(row[0]) == "formatversion")
    stated = dict(zip(map(fold, above[top][::2]), above[top][1::2], strict=False))
    kinds = _points(table, above[top + 1 :])
    points = kinds.get("bone") or kinds.get("marker") or {}
    if "bone" not in kinds and recognise(list(points), hints.chosen_layout())[0].missing:
        found = ", ".join(f"{len(names)} of type {kind!r}" for kind, names in kinds.items())
        names = [name for of_kind in kinds.values() for name in of_kind]
        why = no_body_message(names, recognise(names, hints.chosen_layout())[0])
        raise InputError(
            f"{path}:{table.line}: this Motive export has rigid bodies or markers ({found}) but no "
            f"skeleton; create one in Motive and export with Skeleton Bones on. As it is, {why}"
        )

    def columns(of: str, axes: str) -> list[int]:
        try:
            return [point.columns[of + axis] for point in points.values() for axis in axes]
        except KeyError as key:
            raise InputError(
                f"{path}:{table.line}: a bone has no column {key}; export it again with "
                "positions, in world coordinates"
            ) from None

    positions = columns("position", "xyz")
    is_local = "bone" in kinds and fold(stated.get("coordinatespace", "")) == "local"
    order = fold(stated.get("rotationtype", "quaternion"))
    order = order if sorted(order) == ["x", "y", "z"] else "xyzw"
    angles, parents = (columns("rotation", order), _parents(points)) if is_local else ([], [])

    def frames() -> Iterator[Frames]:
        clock = RowClock(table, hints.rate)
        for rows in table.chunks():
            xyz = rows.points(positions)
            if is_local:
                rotations = rows.numbers(angles).reshape(len(rows), -1, len(order))
                xyz = kinematics.positions(parents, xyz, _rotations(rotations, order))
            yield Frames(clock.seconds(rows), xyz)

    units = units_called(stated.get("lengthunits", ""))
    return Export(list(points), frames, units, table.line, prefix_is_person=True)


def _is_axis_row(keys: list[str]) -> bool:
    return keys[:1] == ["frame"] and "x" in keys


def _points(table: Table, rows: list[list[str]]) -> dict[str, dict[str, _Point]]:
    """The points by type and then by name, from the header rows of type, name, ID and so on."""
    rows = list(dropwhile(lambda row: not _TYPES & set(map(fold, row)), rows))
    if len(rows) < 3:
        raise InputError(f"{table.path}:{table.line}: no types and names; export with the header")
    parents = next((row for row in rows if "parent" in map(fold, row[:2])), [])
    headings = zip_longest(rows[0], rows[1], parents, rows[-1], table.header, fillvalue="")
    kinds: dict[str, dict[str, _Point]] = {}
    for column, (kind, name, parent, quantity, axis) in enumerate(headings):
        if fold(quantity) in ("position", "rotation"):
            point = kinds.setdefault(fold(kind), {}).setdefault(name.strip(), _Point(parent))
            point.columns[fold(quantity + axis)] = column
    return kinds


def _parents(bones: dict[str, _Point]) -> list[int]:
    """The index of each bone's parent: ROOT for a skeleton's first, and its own if unknown."""
    index: dict[tuple[str, str], int] = {}
    keys = [_split(name) for name in bones]
    for i, (skeleton, bone) in enumerate(keys):
        index.setdefault((skeleton, "root"), i)
        index[skeleton, bone] = i
    return [
        kinematics.ROOT
        if index[skeleton, "root"] == i
        else index.get((skeleton, _split(point.parent)[1] or _PARENT.get(bone, "")), i)
        for i, ((skeleton, bone), point) in enumerate(zip(keys, bones.values(), strict=True))
    ]


def _split(name: str) -> tuple[str, str]:
    skeleton, _, bone = name.rpartition(":" if ":" in name else "_")
    return skeleton, fold(bone)


def _rotations(rotations: NDArray[np.float64], order: str) -> NDArray[np.float64]:
    if order == "xyzw":
        return kinematics.from_quaternions(rotations)
    each = (kinematics.about("xyz".index(axis), rotations[..., i]) for i, axis in enumerate(order))
    return reduce(np.matmul, each)
