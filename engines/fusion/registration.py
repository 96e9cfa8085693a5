"""Finds where a station's sensors stand, and how their clocks differ, from the people they saw."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations, product
from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from calibration.camera import FOV_RANGE
from calibration.placement import FROM_CAMERA, Array, Placement, Rig
from calibration.skeleton import TORSO_CORNERS
from engines.errors import InputError
from engines.fusion.detections import Detections
from engines.fusion.geometry import (
    MIRROR,
    RAY_UNCERTAINTY,
    best_rotation,
    length,
    nanmean,
    whitened,
)
from engines.fusion.motion import ClockMatch, Trace, best_offsets, seconds_seen

MIN_OVERLAP_S = 5.0  # for which two sensors must see one person
MAX_TRACE_S = 3600.0  # seconds of each sensor that are used
MIN_CORRELATION, MIN_EVIDENCE = 0.35, 2.8  # of two movements that are taken for the same
MAX_RIVAL_SHARE = 0.85  # a second offset with more of the best one's evidence is ambiguous
MAX_OFFSET_ERROR_S = 0.3  # a pair that disagrees by more with the surer pairs is left out
MAX_ERROR_M = 0.3  # between two sensors' joints, past which the fit is refused
NOISE_M = 0.05  # the error at which a joint has half of its weight in a fit
MAX_PEOPLE = 3  # of each sensor that are tried
MAX_INSTANTS = 120  # for each pair of sensors, in the bundle adjustment


class Registration(NamedTuple):
    """A station's calibration, and the evidence for it."""

    rig: Rig
    overlaps: list[float]  # seconds for which each sensor and another saw the person
    paths: list[Array]  # (n, 3): where each sensor saw their trunk, in the station's frame


class _Pair(NamedTuple):
    """One person in two sensors, at the same instants, with the sides agreed."""

    match: ClockMatch
    one: Array  # (n, 15, 3) in the first sensor's own frame
    other: Array
    rotation: Array  # with the shift, takes the second's frame to the first's
    shift: Array


def register(names: Sequence[str], sensors: Sequence[Detections]) -> Registration:
    """Calibrates a station, in its first sensor's frame and timeline, or raises InputError."""
    traces = [_traces(name, seen) for name, seen in zip(names, sensors, strict=True)]
    fovs = [seen.image.fov if seen.image else 0.0 for seen in sensors]
    indices = range(len(names))
    tried = {(a, b): _best_pair(traces[a], traces[b]) for a, b in combinations(indices, 2)}
    pairs = {key: pair for key, pair in tried.items() if isinstance(pair, _Pair)}
    placed = _chain_placements(pairs)
    for sensor in sorted(set(indices) - set(placed)):
        other = min(placed)
        raise InputError(
            f"{names[sensor]} cannot be placed beside {names[other]}: {tried[other, sensor]}. Have "
            "one person walk about and move their arms for half a minute, where both see them"
        )
    rough = [placed[sensor] for sensor in indices]
    pairs = {
        (a, b): pair
        for (a, b), pair in pairs.items()
        if abs(rough[b].offset - rough[a].offset - pair.match.offset) < MAX_OFFSET_ERROR_S
    }
    placements, overlaps = [], []
    fitted = _bundle_adjust(rough, pairs, fovs)
    for sensor, placement in enumerate(fitted):
        own = {key: pair for key, pair in pairs.items() if sensor in key}
        errors = np.concatenate([length(_residuals(fitted, *item, fovs)) for item in own.items()])
        if (error := float(np.median(errors))) > MAX_ERROR_M:
            raise InputError(
                f"{names[sensor]} cannot be placed: at best its joints are {100 * error:.0f} cm "
                "from the others'. Check its `units` and `handedness`"
            )
        placements.append(replace(placement, error=error))
        overlaps.append(max(pair.match.seconds for pair in own.values()))
    placements = _in_room(placements, sensors[0])
    paths = [
        nanmean(seen.located(placement)[:, TORSO_CORNERS], axis=1)
        for seen, placement in zip(sensors, placements, strict=True)
    ]
    return Registration(Rig(tuple(placements), sensors[0].levelled), overlaps, paths)


def _traces(name: str, seen: Detections) -> list[Trace]:
    """Returns a sensor's longest-seen people. Names that are never in view together are joined."""
    xyz, rows = seen.located(Placement()), defaultdict(list)
    visible = np.flatnonzero(np.isfinite(xyz[:, TORSO_CORNERS, 0]).any(axis=1))
    if len(visible) < 2:
        raise InputError(f"{name} saw nobody, so it cannot be placed: check what it looks at")
    for row in visible[seen.t[visible] < seen.t[visible[0]] + MAX_TRACE_S]:
        rows[seen.person[row]].append(row)
    lanes: list[list[list[int]]] = []
    for own in sorted(rows.values(), key=len, reverse=True)[:256]:
        free = (lane for lane in lanes if all(o[-1] < own[0] or own[-1] < o[0] for o in lane))
        if (lane := next(free, None)) is None:
            lanes.append(lane := [])
        lane.append(own)
    joined = (np.sort(np.concatenate(lane)) for lane in lanes[:MAX_PEOPLE])
    return [Trace(seen.t[own], xyz[own]) for own in joined if len(own) > 1]


def _best_pair(ones: Sequence[Trace], others: Sequence[Trace]) -> _Pair | str:
    """Returns the two sensors' likeliest common person, or why there is none."""
    found = [(best_offsets(a, b, MIN_OVERLAP_S), a, b) for a, b in product(ones, others)]
    if not (found := [one for one in found if one[0]]):
        seen = ([seconds_seen(one.at(one.grid())) for one in traces] for traces in (ones, others))
        most = min(MIN_OVERLAP_S, *(max(seconds, default=0.0) for seconds in seen))
        return (
            f"the overlap is too short. They see someone together for {most:.1f} s "
            f"at most, and it takes over {MIN_OVERLAP_S:g} s"
        )
    (match, *rivals), one, other = max(found, key=lambda each: each[0][0].evidence)
    if match.correlation < MIN_CORRELATION or match.evidence < MIN_EVIDENCE:
        return "they have too little overlap, for at no clock offset do they see the same movement"
    if rivals and rivals[0].evidence > MAX_RIVAL_SHARE * match.evidence:
        return (
            f"the movement fits clock offsets of both {match.offset:.1f} and "
            f"{rivals[0].offset:.1f} s, so it repeats itself or there is too little overlap"
        )
    grid = one.grid()
    a, b = one.at(grid), other.at(grid - match.offset)
    both = np.isfinite(a[..., 0] + b[..., 0]).any(axis=1)
    a, b = a[both], b[both]
    # A body's midline is nearly a line, and leaves the heading open if it hardly moved.
    fits = [_rigid_fit(a, b), _rigid_fit(a, b[:, MIRROR])]
    _, b, rotation, shift = min(fits, key=lambda fit: fit[0])
    return _Pair(match, a, b, rotation, shift)


def _rigid_fit(a: Array, b: Array) -> tuple[float, Array, Array, Array]:
    """Returns the error, `b` with its sides agreed, and the rotation and shift from it to `a`."""
    weights = np.isfinite(a[..., 0] + b[..., 0]).astype(np.float64)
    for _ in range(8):
        share = weights.ravel() / weights.sum()
        p, q = (np.nan_to_num(xyz).reshape(-1, 3) for xyz in (a, b))
        rotation, _ = best_rotation((p - share @ p).T * share @ (q - share @ q))
        shift = share @ p - rotation @ (share @ q)
        moved = b @ rotation.T + shift
        straight, crossed = length(a - moved), length(a - moved[:, MIRROR])
        swap = np.nansum(straight - crossed, axis=1) > 0
        b = np.where(swap[:, None, None], b[:, MIRROR], b)
        errors = np.where(swap[:, None], crossed, straight)
        weights = np.nan_to_num(1 / (1 + (errors / (2 * NOISE_M)) ** 2))
    return float(np.nanmean(errors.clip(max=MAX_ERROR_M))), b, rotation, shift


def _chain_placements(pairs: dict[tuple[int, int], _Pair]) -> dict[int, Placement]:
    """Places the sensors one by one from the first, each by the surest pair that reaches it."""
    placed = {0: Placement()}
    while links := [key for key in pairs if (key[0] in placed) != (key[1] in placed)]:
        a, b = max(links, key=lambda key: pairs[key].match.evidence)
        match, _, _, rotation, shift = pairs[a, b]
        offset = match.offset
        if b in placed:
            a, b, rotation, shift, offset = b, a, rotation.T, -rotation.T @ shift, -offset
        position, offset = placed[a].to_station(shift), placed[a].offset + offset
        placed[b] = Placement(placed[a].rotation @ rotation, position, offset)
    return placed


def _bundle_adjust(
    rough: Sequence[Placement], pairs: dict[tuple[int, int], _Pair], fovs: Sequence[float]
) -> list[Placement]:
    """Refines all placements at once, with each colour camera's field of view.

    `fovs` has the one that each source assumed, or 0 for a sensor of another kind.
    """
    few = {}
    for key, pair in pairs.items():
        step = -(-len(pair.one) // MAX_INSTANTS)
        few[key] = pair._replace(one=pair.one[::step], other=pair.other[::step])
    free = np.array([[sensor > 0] * 6 + [fovs[sensor] > 0] for sensor in range(len(rough))])

    def placements(values: Array) -> list[Placement]:
        changes = np.zeros(free.shape)
        changes[free] = values
        return [
            replace(
                one,
                rotation=Rotation.from_rotvec(change[:3]).as_matrix() @ one.rotation,
                position=one.position + change[3:6],
                fov=float(np.clip(fov * np.exp(change[6]), *FOV_RANGE)) if fov else 0.0,
            )
            for one, change, fov in zip(rough, changes, fovs, strict=True)
        ]

    def residuals(values: Array) -> Array:
        tried = placements(values)
        errors = [_residuals(tried, key, pair, fovs).ravel() for key, pair in few.items()]
        # Someone who keeps their distance shows no focal length, so the assumed one is a prior.
        priors = [np.log(one.fov / fov) for one, fov in zip(tried, fovs, strict=True) if fov]
        return np.concatenate([*errors, np.repeat(priors, 20) * 0.1])

    start = np.zeros(free.sum())
    fit = least_squares(residuals, start, loss="soft_l1", f_scale=NOISE_M, max_nfev=25)
    return placements(fit.x)


def _residuals(
    placements: Sequence[Placement], key: tuple[int, int], pair: _Pair, fovs: Sequence[float]
) -> Array:
    """Returns the (n, 3) differences between the joints that both sensors saw."""
    both = np.isfinite(pair.one[..., 0] + pair.other[..., 0])
    points, uncertainties = [], []
    for sensor, xyz in zip(key, (pair.one, pair.other), strict=True):
        placement, uncertainty = placements[sensor], 0.0
        if fovs[sensor]:  # through a longer lens, the same image is of a body farther away
            zoom = np.divide(*np.tan(np.radians([fovs[sensor], placement.fov]) / 2))
            distance = nanmean(xyz[..., 1], axis=1)[:, None]
            depth = xyz[..., 1] + (zoom - 1) * distance
            xyz = xyz * (depth / xyz[..., 1])[..., None] / (zoom, 1, zoom)
            uncertainty = RAY_UNCERTAINTY / zoom
        points.append(placement.to_station(xyz[both]))
        uncertainties.append(xyz[both] @ placement.rotation.T * uncertainty)
    return whitened(points[0] - points[1], *uncertainties)


def _in_room(placements: Sequence[Placement], first: Detections) -> list[Placement]:
    """Moves placements from the first sensor's frame to its room's, which is levelled."""
    if not (mounting := first.mounting):
        return list(placements)
    room = Placement(mounting.rotation @ FROM_CAMERA.T, np.array([0, 0, mounting.height]))
    return [
        replace(one, rotation=room.rotation @ one.rotation, position=room.to_station(one.position))
        for one in placements
    ]
