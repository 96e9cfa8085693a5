"""The topics that show the pipeline at work, which are made only while someone listens."""

from typing import Any

import numpy as np

from calibration.poses import STANDARD
from engines.dest.card import Card
from engines.dest.features.presence import STEP
from engines.stages.packet import Packet


def joints_message(packet: Packet, card: Card) -> dict[str, Any]:
    """Each person's newest joints in the packet, and each action's chance if they had a step."""
    assert packet.poses and packet.steps
    poses, logits = packet.poses, packet.steps.values[:, :-1]
    chances = np.exp(logits - logits.max(axis=1, keepdims=True)) @ card.merge
    chances /= chances.sum(axis=1, keepdims=True)
    stepped = (moment.person for moment in packet.steps.moments if moment.kind == STEP)
    scores = dict(zip(stepped, chances.tolist(), strict=True))
    people = {}
    for person, row in {person: row for row, person in enumerate(poses.person)}.items():
        joints = zip(STANDARD, poses.xyz[row].tolist(), strict=False)
        if seen := {name: xyz for name, xyz in joints if np.isfinite(sum(xyz))}:
            people[person] = {"seen": float(poses.t[row]), "joints": seen}
            if person in scores:
                people[person]["scores"] = dict(zip(card.outcomes, scores[person], strict=True))
    return {"source": packet.source, "people": people}


def timing_message(packet: Packet, stamps: tuple[float, ...]) -> dict[str, Any]:
    assert packet.poses
    return {"source": packet.source, "seen": float(packet.poses.t[-1]), "stamps": stamps}
