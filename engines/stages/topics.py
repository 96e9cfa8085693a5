"""The messages that show the pipeline at work, which are made only while someone listens."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import numpy as np

from calibration.poses import STANDARD, Poses
from engines.dest.card import Card
from engines.dest.features.featurizer import Floats, Steps
from engines.dest.features.presence import STEP
from engines.stages.packet import Packet

if TYPE_CHECKING:
    from engines.pose.estimator import Estimate


def action_probabilities(steps: Steps, card: Card) -> Floats:
    """(steps, outcomes): the probability of each of the card's outcomes at each scored step."""
    logits = steps.values[:, :-1]
    merged: Floats = np.exp(logits - logits.max(axis=1, keepdims=True)) @ card.merge
    merged /= merged.sum(axis=1, keepdims=True)
    return merged


def joints_message(packet: Packet, card: Card) -> dict[str, Any]:
    """The packet's newest joints and hands, and each action's chance for those who had a step."""
    assert packet.poses and packet.steps
    poses, people = packet.poses, {}
    stepped = (moment.person for moment in packet.steps.moments if moment.kind == STEP)
    scores = dict(zip(stepped, action_probabilities(packet.steps, card).tolist(), strict=True))
    for person, row in {person: row for row, person in enumerate(poses.person)}.items():
        joints = zip(STANDARD, poses.xyz[row].tolist(), strict=False)
        if seen := {name: xyz for name, xyz in joints if np.isfinite(sum(xyz))}:
            people[person] = {"seen": float(poses.t[row]), "joints": seen}
            if person in scores:
                people[person]["scores"] = dict(zip(card.outcomes, scores[person], strict=True))
    message: dict[str, Any] = {"source": packet.source, "people": people}
    if poses.hands or poses.cameras:
        message["hands"] = _newest_hands(packet.source, poses)
    return message


def _newest_hands(source: str, poses: Poses) -> list[dict[str, Any]]:
    frame = poses.select(poses.t == poses.t[-1])
    return [
        {
            "side": hand.side,
            "person": person if hand.has_person else None,
            "camera": shown.camera,
            "size": shown.size,
            "seen": float(poses.t[-1]),
            "confidence": hand.confidence,
            "measured": hand.is_measured,
            "pixels": (hand.pixels / shown.size).tolist(),
            "xyz": hand.xyz.tolist() if np.isfinite(hand.xyz).all() else None,
        }
        for person, row in zip(frame.person, frame.in_pictures(source), strict=True)
        for shown in row
        for hand in shown.hands
    ]


def timing_message(packet: Packet, stamps: tuple[float, ...]) -> dict[str, Any]:
    assert packet.poses
    return {"source": packet.source, "seen": float(packet.poses.t[-1]), "stamps": stamps}


def picture(kind: str, estimate: "Estimate") -> dict[str, Any]:
    """The depth thumbnail in millimetres, or the chance of a medial axis in 255ths, row by row."""
    view, axis = estimate.view, estimate.findings.axis
    small = view.small.camera
    depth = (
        view.small.depth if view.has_depth else np.zeros((small.height, small.width), np.float32)
    )
    if kind == "depth":
        data = np.rint(depth * 1000).clip(0, 65535).astype("<u2").tobytes()
    else:
        chances = np.zeros_like(depth) if axis is None else axis
        data = np.rint(chances * 255).astype(np.uint8).tobytes()
    return {"seen": view.t, **asdict(small), "mounting": asdict(view.mounting), "data": data}
