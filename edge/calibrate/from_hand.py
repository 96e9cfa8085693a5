"""A bin's place, from a hand that is held in it, in a recording or before a running pipeline."""

import json
import logging
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from calibration.fitting.holds import HOLD_S, Hold, Holds
from calibration.poses import MAX_NAME, STANDARD, Poses, is_name
from edge.view.feed import Feed
from engines.errors import InputError
from engines.settings import unknown
from nodes.capture.takes import read_poses
from nodes.files.camera_calibration import checked
from nodes.files.hints import Hints, Rotation

log = logging.getLogger(__name__)

MIN_SIDE_M, MAX_SIDE_M = 0.05, 2.0  # of a bin
STATUS_TIMEOUT_S, HOLD_TIMEOUT_S = 5.0, 60.0
INSTRUCTION = f"hold one hand still in the bin for {HOLD_S + 1:g} s, with the other at your side"


def calibrate(
    name: str,
    size: float,
    recording: Path | None,
    tilt: float | None,
    rotate: Rotation | None,
    config: Path | None,
    source: str | None,
    as_json: bool,
) -> str:
    """Finds the held hand, and returns the bin around it as an entry for the config's `bins`."""
    if not is_name(name):
        raise InputError(f"--bin: a name is one line of 1 to {MAX_NAME} characters")
    if not MIN_SIDE_M <= size <= MAX_SIDE_M:
        raise InputError(
            f"--size is the bin's side in metres, from {MIN_SIDE_M:g} to {MAX_SIDE_M:g}"
        )
    if recording:
        checked({"height": 1, "tilt": tilt or 0}, "the flags")
        hold = _longest_hold(recording, Hints(tilt=tilt, rotate=rotate))
    elif config:
        source, hold = _first_live_hold(config, source)
    else:
        raise InputError("--bin needs a recording, or the --config of a pipeline that is running")
    log.info("the %s hand was held there from %.1f s on, within %.0f mm",
             hold.hand, hold.t, 1000 * hold.spread)  # fmt: skip
    entry = {"name": name, **({"source": source} if source else {}), "box": hold.box(size)}
    if as_json:
        return json.dumps(entry)
    log.info("add this line under `bins:` in the config, and run `edge reload`")
    line = yaml.safe_dump(
        entry, default_flow_style=True, sort_keys=False, allow_unicode=True, width=999
    )
    return f"- {line.strip()}"


def _longest_hold(recording: Path, hints: Hints) -> Hold:
    holds = Holds()
    found = (
        hold for poses in read_poses(recording, hints, labels=False) for hold in holds.push(poses)
    )
    if not (longest := max(found, key=lambda hold: hold.duration, default=None)):
        raise InputError(f"{recording}: no hand is held out and still in it; {INSTRUCTION}")
    return longest


def _first_live_hold(path: Path, source: str | None) -> tuple[str, Hold]:
    from edge.config import load_config

    endpoint = load_config(path).events.endpoint.replace("//*:", "//127.0.0.1:")
    feed = Feed(endpoint, ["status", "joints/"], None, None)
    holds, began, chosen = Holds(), time.monotonic(), None
    for batch in feed:
        for family, message in batch:
            if family == "status" and not chosen:
                chosen = _choose_source(source, list(message["sources"]))
                log.info("now %s", INSTRUCTION)
            elif family == "joints" and message["source"] == chosen:
                for hold in (hold for poses in _poses(message) for hold in holds.push(poses)):
                    return message["source"], hold
        if time.monotonic() - began > (HOLD_TIMEOUT_S if chosen else STATUS_TIMEOUT_S):
            break
    if chosen:
        raise InputError(
            f"{chosen} saw no hand held out and still in {HOLD_TIMEOUT_S:g} s; {INSTRUCTION}"
        )
    raise InputError(
        f"no pipeline answers at {endpoint}: start it with `edge run --config {path}`. "
        "If it asks for CURVE keys, give a recording of the held hand"
    )


def _choose_source(source: str | None, names: list[str]) -> str:
    if source in names or (source is None and len(names) == 1):
        return source or names[0]
    why = unknown("source", source, names) if source else f"give one of {', '.join(names)}"
    raise InputError(f"--source: {why}")


def _poses(message: dict[str, Any]) -> Iterator[Poses]:
    for person, entry in message["people"].items():
        xyz = [entry["joints"].get(joint, [np.nan] * 3) for joint in STANDARD]
        yield Poses(np.array([entry["seen"]]), [person], np.array([xyz], np.float32))
