"""A recording whose joints have pixels, confidences and hands, and a journal with its SQL views."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np

from calibration.poses import Poses
from nodes.capture.recorded import recorded_sources
from nodes.storage.journal import FILE, Journal, Retention
from tests.support.people.shifts import visit

STORED = Path(__file__).with_name("4")


def test_a_replay_gives_back_the_pixels_confidences_and_hands():
    (source,) = recorded_sources([STORED / "hands.mcap"], speed=None)
    poses = Poses.join([reading for reading in source.stream() if isinstance(reading, Poses)])
    assert (poses.image_size, poses.pixels[1, 0].tolist()) == ((640, 480), [7.5, 7.75])
    assert np.isnan(poses.pixels[:, 2]).all()
    assert poses.confidence[[0, -1], [0, -1]].tolist() == [0, 1]
    hands = [[(hand.side, hand.track, hand.has_person) for hand in row] for row in poses.hands]
    assert hands == [[("left", 0, True), ("right", 1, True)], [("right", 1, False)], []]
    (loose,) = poses.hands[1]
    assert (loose.confidence, loose.pixels[0].tolist()) == (1 / 3, [227, 245])
    assert np.isnan(loose.xyz).all() and np.isfinite(poses.hands[0][0].xyz).all()


def test_the_journal_goes_on_with_its_indexes(tmp_path):
    shutil.copy(STORED / "views" / FILE, tmp_path)
    with closing(Journal(tmp_path, Retention(), durable=False)) as journal:
        journal.commit(visit("new", 0, [("pick", 2)]))

    with closing(sqlite3.connect(tmp_path / FILE)) as db:
        ends = db.execute("SELECT end_seq FROM actions WHERE time > 0 ORDER BY 1").fetchall()
    assert (len(ends), ends[-1]) == (9, (17,))  # seven that have ended, one that is open, and this
