"""A recording of a camera that sees only two hands, which take one thing and put it down."""

import msgpack
import numpy as np

from calibration.poses import HAND_POINTS, STANDARD, Hand, Poses
from edge.pipeline.configure import identify
from engines.dest.model import Model
from engines.items.item import Item
from engines.stages.packet import STOP, Packet
from nodes.storage.recordings.file_writer import RecordingFile
from nodes.storage.recordings.format import Header, pack_entry

SIZE, STARTED, FRAMES = (768, 432), 1e9, 50  # at 10 a second
MEASURED, GUESSED = (0.15, 0.3), (0.85, 0.3)  # where the left and the right hand stay
TAKEN = Item("taken", 0.5, 1.5, "left", None, {"desk": (0.4, 0.7)}, (0.1, 0.6, 0.8), 0.9)
PUT = Item("put", 3.0, 3.8, "right", None, {"desk": (0.7, 0.7)}, None, 0.7)
TRAY = {"name": "tray", "source": "desk", "picture": [[0.3, 0.55], [0.5, 0.85]]}


def hand(side, centre, confidence):
    """Its fingers fan out upwards from the wrist, 90 pixels long."""
    angles, lengths = np.repeat(np.linspace(-0.8, 0.8, 5), 4), np.tile([45, 60, 75, 90], 5)
    fingers = lengths[:, None] * np.c_[np.sin(angles), -np.cos(angles)]
    pixels = np.multiply(centre, SIZE) + (0, 45) + np.r_[[[0, 0]], fingers]
    unknown = np.full((HAND_POINTS, 3), np.nan, np.float32)
    return Hand(side, int(side == "left"), False, confidence, pixels.astype(np.float32), unknown)


def record_of(item):
    header = {"type": "item", "source": "desk", "origin": "live", "time": STARTED + item.t}
    place = {"camera": "desk", "pixel": item.pixel, "bin": "tray" if item is TAKEN else None}
    return {key: value for key, value in item._asdict().items() if key != "pixels"} | header | place


def write_recording(path):
    model = identify(Model.open("warehouse"))
    header = Header(started=STARTED, model=model, sources={"desk": 1.0}, config={"bins": [TRAY]})
    recording, nobody = RecordingFile(path, header), np.full((1, len(STANDARD), 3), np.nan, "f4")
    hands = [[hand("left", MEASURED, 0.9), hand("right", GUESSED, 0.2)]]
    for t in np.arange(FRAMES) / 10:
        poses = Poses(t[None], ["1"], nobody, pixels=nobody[..., :2], hands=hands, image_size=SIZE)
        items = [item for item in (TAKEN, PUT) if item.seen == t]
        packet = Packet("desk", 0, STARTED + t, poses=poses, items=items)
        recording.write("joints/desk/", packet.unix, pack_entry(packet))
        for item in items:
            recording.write("work/desk/", packet.unix, msgpack.packb(record_of(item)))
    recording.write("joints/desk/", packet.unix, pack_entry(Packet("desk", 0, packet.unix, STOP)))
    recording.finish()
    return path
