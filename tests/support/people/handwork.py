"""Made-up hands that work at a row of bins in a camera's picture, and the items that they move."""

from dataclasses import replace

import numpy as np

from calibration.poses import JOINT, Hand, Poses
from engines.items.item import Item
from engines.pose.hands.shape import HandShape
from engines.work.reaches.pictures import grip
from tests.support.people.reaching import BODY
from tests.support.people.shop_floor import NAME, Bench

SIZE = (1000, 750)  # pixels, of which each is a millimetre at the bench
SPOTS = {name: (0.2 + 0.2 * n, 0.3) for n, name in enumerate("abcd")} | {"x": (0.5, 0.08)}
HOME = (0.5, 0.62)  # where the hand is between two reaches; `x` is in no bin
BINS = [
    {"name": name, "picture": [[u - 0.08, v - 0.1], [u + 0.08, v + 0.1]]}
    for name, (u, v) in SPOTS.items()
    if name != "x"
]
PACE, STAY, TRAVEL = 2, 1.0, 0.3  # seconds from one reach to the next, in a bin, and on the way
CHANGES = {"+": "put", "-": "taken"}
_POINTS = HandShape.guess(np.zeros(2), np.array([0.0, -1.0]), 180).pixels


def hand_at(spot, side="right", track=1, has_person=False):
    """A hand of 18 cm that points up the picture, with its grip at this spot."""
    pixels = (_POINTS - grip(_POINTS) + np.multiply(spot, SIZE)).astype(np.float32)
    return Hand(side, track, has_person, 0.9, pixels, np.full((21, 3), np.nan, np.float32))


def turns(script, start=2):
    """Each word is a turn: a spot, then `-` for a take and `+` for a put. A dot is a pause."""
    return [(start + PACE * n, word) for n, word in enumerate(script.split()) if word != "."]


def path_of(script):
    """The times and spots through which a hand goes."""
    path = [(0, HOME)]
    for t, (spot, *_) in turns(script):
        at = SPOTS[spot]
        path += [(t - TRAVEL, HOME), (t, at), (t + STAY, at), (t + STAY + TRAVEL, HOME)]
    return path


def item(change, t, seen, spot, hand="right", person=None, camera=NAME):
    return Item(CHANGES[change], t, seen, hand, person, {camera: SPOTS[spot]}, None, 0.8)


def items_of(script, late=1.4, person=None):
    """Each is decided `late` seconds after the hand has left."""
    return [
        item(change, t + 0.2 + 0.6 * n, t + STAY + late, spot, person=person)
        for t, (spot, *changes) in turns(script)
        for n, change in enumerate(changes)
    ]


def filmed(seconds, right=None, left=None, rate=15, body=None, tracked=True):
    """Frames of hands on these paths, where a spot of NaN is a hand that is not seen.

    `body` is true at the times when they belong to the person "1", who is then in view.
    """
    times = np.arange(round(seconds * rate)) / rate
    has_body = np.array([bool(body and body(t)) for t in times])
    xyz = np.where(has_body[:, None, None], BODY, np.float32(np.nan))
    pixels = np.full((len(times), len(JOINT), 2), np.nan, np.float32)
    hands = [[] for _ in times]
    for track, (side, path) in enumerate({"right": right, "left": left}.items()):
        if not path:
            continue
        when, spots = zip(*path, strict=True)
        places = np.transpose([np.interp(times, when, axis) for axis in np.transpose(spots)])
        for row in np.flatnonzero(np.isfinite(places[:, 0])):
            hand = hand_at(places[row], side, track, bool(has_body[row]))
            hands[row] += [hand] * tracked
            if has_body[row]:
                wrist = hand.pixels[0] if tracked else places[row] * SIZE
                pixels[row, JOINT[f"{side}_wrist"]] = wrist
    return Poses(times, ["1"] * len(times), xyz, pixels=pixels, hands=hands, image_size=SIZE)


def working(script, **keys):
    """The frames of a script, which go on for 6 s after it."""
    return filmed(2 + PACE * len(script.split()) + 6, path_of(script), **keys)


def without_hands(poses, start, end):
    rows = zip(poses.t, poses.hands, strict=True)
    return replace(poses, hands=[[] if start <= t < end else hands for t, hands in rows])


def bench(steps="", **settings):
    """A bench with the bins, and a procedure that is written as a script. `x` is any place."""

    def step(word):
        spot, change = word[0], CHANGES.get(word[1:])
        return {"name": word, "bin": None if spot == "x" else spot, "item": change}

    procedures = [{"name": "p", "steps": [*map(step, steps.split())]}] if steps else []
    return Bench(**{"bins": BINS, "procedures": procedures} | settings)


def performed(steps, script, late=1.4, **keys):
    """A bench at which the script has been worked to its end."""
    return bench(steps).watch(working(script, **keys), items_of(script, late)).stop()
