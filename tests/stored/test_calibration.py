"""Format 2 of a calibration, which adds the lens."""

import json
from pathlib import Path

from calibration.camera import Mounting
from nodes.files.camera_calibration import as_stored, read_mounting

STORED = Path(__file__).parent


def test_a_calibration_with_a_lens_opens():
    assert read_mounting(STORED / "2/video.calibration.json") == Mounting(2.8, 30, -2, fov=90)


def test_one_with_no_lens_is_still_written_as_format_1():
    first = STORED / "1/camera.calibration.json"
    assert json.loads(as_stored(read_mounting(first))) == json.loads(first.read_text())
