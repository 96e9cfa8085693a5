"""The model card: what `card.json` says about an action model."""

from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field

from calibration.poses import Poses
from calibration.skeleton import PARENT_NAME
from engines.dest.confidence import Scaling
from engines.dest.shape import Shape
from engines.errors import InputError

FORMAT = 2  # a card of format 1 has fewer features: see features/featurizer.py
UNKNOWN = "unknown"  # the action of motion that is none of the others

FEATURES = 8  # for each joint: position (3), velocity (3), speed, and how long it has gone unseen


class CardSection(BaseModel):
    """A section of a card, which never changes once it is read."""

    model_config = ConfigDict(frozen=True)


class Bone(CardSection):
    """The bone that ends at `joint`. Its `rest` vector is in metres: X forward, Y left, Z up."""

    joint: str
    parent: str
    rest: tuple[float, float, float]


def _limbs(side: str, y: float) -> dict[str, tuple[float, float, float]]:
    arm = {"shoulder": (0, 0.17 * y, 0), "elbow": (0, 0.03 * y, -0.27), "wrist": (0.06, 0, -0.24)}
    leg = {"hip": (0, 0.1 * y, 0), "knee": (0, 0, -0.4), "ankle": (0, 0, -0.4)}
    return {f"{side}_{joint}": rest for joint, rest in (arm | leg).items()}


# No head: systems disagree on where it is by more than it moves.
_REST = {"pelvis": (0, 0, 0), "neck": (0, 0, 0.48), **_limbs("left", 1), **_limbs("right", -1)}
BODY = tuple(Bone(joint=name, parent=PARENT_NAME[name], rest=rest) for name, rest in _REST.items())


class Decoding(CardSection):
    """The decoder's delay and costs."""

    look_ahead: int = Field(ge=0)  # steps: the network names the action this long ago
    lag: int = Field(ge=0)  # steps that the decoder waits on top of that
    switch_cost: float = 5.0  # nats that a change of action must gain
    boundary_weight: float = 1.0  # of the boundary head's log-odds, set against that cost
    regret_cost: float = 3.5  # nats, for a path that disagrees with a settled boundary
    haste_cost: float = 0.0  # nats, for leaving an action at once; none once it has lasted `brief`
    brief: dict[str, float] = {}  # for each action, the steps below which it is too brief
    least_confidence: dict[str, float] = {}  # the minimum for each of these actions to start
    # What turns the raw confidence in a `start`, an `end` and a `state` into a probability
    scalings: dict[str, Scaling] = {}


class Card(CardSection):
    """An action model's joints, classes, rate and shape, as `card.json` holds them."""

    format: int = FORMAT
    kind: Literal["dest"] = "dest"
    name: str
    layout: tuple[Bone, ...] = BODY  # parents come first; the first two are pelvis and neck
    classes: dict[str, str]  # each label that the network knows, and the action that it counts as
    hand_actions: tuple[str, ...] = ()  # those that are `unknown` while no hand is seen
    leg_postures: tuple[str, ...] = ()  # those that need other evidence while no knee is seen
    rate: float = Field(gt=0)  # steps a second
    shape: Shape
    decoding: Decoding
    training: dict[str, Any] = {}  # the data, its credit, and the command
    scores: dict[str, Any] = {}

    @property
    def actions(self) -> list[str]:
        return sorted(set(self.classes.values()) - {UNKNOWN})

    @property
    def outcomes(self) -> list[str]:
        return [*self.actions, UNKNOWN]

    @property
    def merge(self) -> NDArray[np.float32]:
        """(classes, outcomes): 1 where the class counts as the outcome."""
        return np.equal.outer(list(self.classes.values()), self.outcomes).astype(np.float32)

    @property
    def joints(self) -> list[str]:
        return [bone.joint for bone in self.layout]

    def check_joints(self, poses: Poses, place: str) -> None:
        """Refuses poses that lack a joint of this model. `place` names them in the error."""
        given = poses.with_hand_joints(self.joints).names
        missing = [joint for joint in self.joints if joint not in given]
        if missing and np.isfinite(poses.xyz).any():
            raise InputError(
                f"{place} lacks {', '.join(missing)}, which the model {self.name} was trained to "
                "use: give it those joints, or train a model without --joints"
            )

    @property
    def parents(self) -> list[int]:
        return [self.joints.index(bone.parent) for bone in self.layout]

    @property
    def window(self) -> float:
        return self.shape.window / self.rate

    @property
    def delay(self) -> float:
        return (self.decoding.look_ahead + self.decoding.lag) / self.rate
