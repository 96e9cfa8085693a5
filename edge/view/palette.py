"""The colours of actions, items and hands: the same in `edge view`, a video and a report."""

from collections.abc import Iterable
from itertools import cycle

# Picks are blue and places orange, which the colour-blind tell apart; darker is lower.
USUAL = {
    "pick_high": "#7cc0f4", "pick_mid": "#2f86d6", "pick_low": "#1b4f9c",
    "place_high": "#fbc477", "place_mid": "#ee8a25", "place_low": "#b04e0b",
    "carry": "#35a078", "walk": "#a3d3b0", "stand": "#c5cad1",
    "bend": "#8a4fa8", "reach_high": "#d9a3dc", "sit": "#b9a06a", "lie": "#c2203d",
    "unknown": "#6e747c",
}  # fmt: skip
OTHERS = (
    "#d1495b", "#00a6a6", "#c9b400", "#6a5acd", "#8c6d46", "#f08ab0",
    "#5a8f29", "#005f73", "#9b2226", "#b5a3f5", "#7fdbda", "#4d4d00",
)  # fmt: skip
CHANGE_COLOURS = {"taken": USUAL["pick_mid"], "put": USUAL["place_mid"]}
SIDE_COLOURS = {"left": "#0072b2", "right": "#d55e00"}  # told apart by the colour-blind too
BIN_COLOUR = "#009e73"


def colours(actions: Iterable[str]) -> dict[str, str]:
    """In the order for a legend."""
    known = set(actions)
    usual = {action: colour for action, colour in USUAL.items() if action in known}
    return usual | dict(zip(sorted(known - set(usual)), cycle(OTHERS)))


def rgb(colour: str) -> tuple[int, ...]:
    """The three channels of a colour such as "#2f86d6"."""
    return tuple(bytes.fromhex(colour[1:]))
