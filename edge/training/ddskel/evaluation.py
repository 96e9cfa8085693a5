"""`edge eval` for a DDSkel model: its medial axis, and the joints of the `edge` size."""

import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from calibration.camera import Mounting
from edge.training.ddskel.data import depth_estimator, frame_of, poses_in, score_samples
from edge.training.ddskel.joint_scores import JointScores
from engines.ddskel.card import DDSkelCard, graph_in
from engines.ddskel.datasets import utd_mhad
from engines.ddskel.datasets.image_folder import holds_images, read_folder
from engines.ddskel.datasets.medial_axis import medial_axis
from engines.ddskel.datasets.postures import PoseSampler
from engines.ddskel.datasets.samples import DepthSample
from engines.ddskel.evaluation import held_out
from engines.ddskel.evaluation.f_measure import FMeasure, resized, threshold_and_thin
from engines.ddskel.window import resample
from engines.errors import InputError
from engines.model_folder import locate
from engines.pose.estimator import PoseEstimator
from engines.pose.finders import FinderChoice, FinderName
from engines.progress import with_progress
from engines.runtimes.graph import open_graph
from nodes.capture.cameras import folder as rgbd

TILTS, TILTS_AT_A_TABLE, TILTS_AT_A_BENCH = (-15, 0, 30, 45, 60, 90), (0, 30), (30, 90)
RENDERED = 100  # people at each mounting
_FRAME_STEP = 3  # of a clip's 30 frames a second
_BLUR_PX = 1.5  # about 1.5 cm: for the true axis of a Kinect's ragged mask

Row = dict[str, Any]


def report_ddskel(
    paths: Sequence[Path], model: str, runtime: str, as_json: bool, finder: FinderName | None
) -> None:
    for row in eval_ddskel(paths, model, runtime, finder or "ddskel"):
        text = "".join(f"{name:20} {value}\n" for name, value in row.items())
        print(json.dumps(row) if as_json else text, flush=True)


def eval_ddskel(
    paths: Sequence[Path],
    model: str | Path,
    runtime: str = "onnxruntime",
    finder: FinderName = "ddskel",
) -> Iterator[Row]:
    """Yields a row of scores for each kind of data in `paths`, and for each rendered mounting."""
    folder = locate(model)
    card = DDSkelCard.read(folder)
    images = [path for path in paths if holds_images(path)]
    clips = [clip for path in paths for clip in utd_mhad.clips_in(path)]
    takes = [path for path in paths if path not in images and not utd_mhad.clips_in(path)]
    if absent := [path for path in paths if not path.exists()]:
        raise InputError(f"{absent[0]} does not exist: check the path")
    if card.size == "paper" and (others := [path for path in paths if path not in images]):
        raise InputError(
            f"{others[0]} has no skeleton/ or mask/ folder, and the size 'paper' is scored on those"
        )
    if finder == "blazepose" and (images or clips):
        raise InputError(
            f"{(images or clips)[0]}: BlazePose is scored on rendered people alone; "
            "give recordings of joints, or leave out --finder"
        )
    if images and card.size == "paper":
        yield _score_maps(_paper_maps(images, folder, card, runtime))
    elif images:
        yield _score_maps(_edge_maps(images, depth_estimator(folder, runtime)))
    if clips:
        yield {"data": "clips", **score_clips(clips, depth_estimator(folder, runtime))}
    if takes:
        postures = PoseSampler(poses_in(takes))
        yield from _score_mountings(postures, FinderChoice(finder, folder, hands=False), runtime)


def _score_mountings(postures: PoseSampler, finder: FinderChoice, runtime: str) -> Iterator[Row]:
    def score(scenes: Iterable[DepthSample], tilt: int, table: bool, close: bool) -> Row:
        estimator = PoseEstimator(finder, Mounting(tilt=tilt), runtime)
        scores = score_samples(with_progress(scenes, f"{tilt}°", RENDERED), estimator)
        mounting: Row = {"data": "rendered", "tilt": tilt, "table": table, "close": close}
        return mounting | scores.summary() | scores.by_reading()

    colour = finder.name == "blazepose"
    for table, tilts in ((False, TILTS), (True, TILTS_AT_A_TABLE)):
        for tilt in tilts:
            scenes = held_out.rendered(postures, tilt, table, RENDERED, colour)
            yield score(scenes, tilt, table, close=False)
    for tilt in TILTS_AT_A_BENCH:
        yield score(held_out.at_benches(tilt, RENDERED, colour), tilt, table=True, close=True)


def score_clips(clips: Sequence[Path], estimator: PoseEstimator) -> Row:
    joints = JointScores()
    axis, ragged, plain, oracle = (FMeasure() for _ in range(4))
    for seed, clip in enumerate(with_progress(clips, "clips", len(clips))):
        samples = held_out.in_a_room(utd_mhad.read_clip(clip, _FRAME_STEP), seed)
        for index, sample in enumerate(samples):
            view, found, *_ = estimator.estimate(frame_of(sample, 60 * seed + index / 10))
            mask = sample.person > 0
            joints.add(found, view.small, sample.joints)
            assert found.axis is not None
            axis.add(found.axis, truth := medial_axis(mask, _BLUR_PX))
            ragged.add(found.axis, medial_axis(mask))
            plain.add(threshold_and_thin(view.depth, _BLUR_PX), truth)
            span = sample.depth[mask].min(), sample.depth[mask].max()
            oracle.add(threshold_and_thin(view.depth, _BLUR_PX, span), truth)
    others = {"f_ragged": ragged, "f_baseline": plain, "f_baseline_told": oracle}
    baselines = {name: measure.best()["f_measure"] for name, measure in others.items()}
    return joints.summary() | joints.by_reading() | axis.best() | baselines


Maps = Iterator[tuple[NDArray[np.float32], NDArray[np.bool_], NDArray[np.float32] | None]]


def _score_maps(maps: Maps) -> Row:
    """Scores each picture's predicted axis against its true one, beside a baseline from depth."""
    model, baseline, depths = FMeasure(), FMeasure(), []
    for chances, truth, depth in maps:
        model.add(chances, truth)
        depths.append(depth is not None)
        if depth is not None:
            baseline.add(threshold_and_thin(depth), truth)
    beside = {"f_baseline": baseline.best()["f_measure"]} if all(depths) else {}
    return {"data": "images", "frames": len(depths), **model.best(), **beside}


def _paper_maps(paths: Sequence[Path], folder: Path, card: DDSkelCard, runtime: str) -> Maps:
    pictures = [p for path in paths for p in read_folder(path, set(card.variant.split("-")))]
    graph = open_graph(graph_in(folder), runtime)
    for picture in with_progress(pictures, "images", len(pictures)):
        inputs = {name: image[None] for name, image in picture.images(card.side).items()}
        truth, depth = picture.axis(), picture.depth() if "depth" in inputs else None
        yield resized(graph.run(inputs)["axis"][0], truth.shape), truth, depth


def _edge_maps(paths: Sequence[Path], estimator: PoseEstimator) -> Maps:
    """Yields the `edge` size's maps. It needs metres and a lens, so each is an RGB-D folder."""
    for path in paths:
        pictures = read_folder(path, ["depth"])
        camera = next(rgbd.read_folder(path))
        for picture in with_progress(pictures, path.name, len(pictures)):
            depth = picture.depth() * np.float32(camera.depth_scale)
            if depth.shape != (camera.camera.height, camera.camera.width):
                raise InputError(f"{picture.truth}: give all the folder's images one size")
            sample = DepthSample(camera.camera, depth, (depth > 0).astype(np.uint8), np.empty(0))
            view, found, *_ = estimator.estimate(frame_of(sample, 0))
            assert found.axis is not None
            yield resample(found.axis, view.small.camera, view.camera), picture.axis(), depth
