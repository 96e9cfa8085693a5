"""Loads the stages' compiled code once, for every node and every restart to inherit."""

import numpy as np

from calibration.angles import joint_angles
from calibration.poses import SOLE_PERSON, Poses
from engines.dest.card import Card
from engines.dest.decoding.decoder import Decoder
from engines.dest.features.featurizer import Featurizer
from engines.simulation.worker import Worker
from engines.work.monitor import WorkMonitor
from engines.work.settings import Work


def warm_up(card: Card) -> None:
    """Opens no runtime, since CUDA does not survive a fork."""
    poses = Poses(np.zeros(1), [SOLE_PERSON], Worker(0).perform(np.zeros(1))[0])
    Featurizer(card).push(poses)
    WorkMonitor("", "", card, Work())
    joint_angles(poses.xyz.astype(np.float32))
    decoder = Decoder(card)
    for _ in range(round(card.delay * card.rate) + 1):
        decoder.push(np.zeros(len(card.classes) + 1, np.float32))
