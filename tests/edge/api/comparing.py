"""What the API's tests compare: all but the keys that tell one run from another."""

from pathlib import Path

from edge import Event

ROOT = Path(__file__).parents[3]
SITE = ROOT / "deploy/warehouse.yaml"


def comparable(messages, *also):
    dropped = {"journal", "epoch", "time", *also}
    messages = (one.to_message() if isinstance(one, Event) else one for one in messages)
    return [{key: one[key] for key in one if key not in dropped} for one in messages]


def xyz_of(joints):
    return joints.filter(regex="_[xyz]$").to_numpy().reshape(len(joints), -1, 3)
