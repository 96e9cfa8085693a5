"""A camera's background, as format 1 of the state folder's `cameras/NAME.npz` keeps it."""

from pathlib import Path

from engines.stages.inference.anchors import Anchor
from engines.work.site import Site
from nodes.capture.cameras.video.source import VideoSource
from nodes.inference.backgrounds import BackgroundFiles
from research.synthetic.bumps import Camera, patterned_wall, turned

ZONED = Site.of({"zones": [{"name": "cell", "rectangle": [[0, 0], [1, 1]]}]})


def test_a_stored_background_still_shows_a_bump():
    camera, source = Camera(None), VideoSource(name="door", url="rtsp://127.0.0.1/door")
    stored = BackgroundFiles(Path(__file__).parent / "3")
    Anchor(source.spec, (), camera.monitor.mount, stored).configure(ZONED)
    assert camera.show(turned(patterned_wall(), pan=4), 1)[-1].moved
    assert not camera.show(patterned_wall(), 1.6)[-1].misplaced
