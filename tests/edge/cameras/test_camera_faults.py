"""A camera that is bumped or in the dark, through the real processes."""

from itertools import islice

from nodes.capture.cameras.video.source import VideoSource
from research.synthetic.bumps import lit, turned
from tests.support.cameras.videos import HttpCamera
from tests.support.pipeline import analyzed, assert_whole, stories


def test_a_bumped_camera_gives_no_position_and_a_dark_one_no_ghost(pipeline, tmp_path, data):
    video = VideoSource(name="a", path=data / "video/one-by-one.mp4", speed=None)
    frames = list(islice(video.stream(), 80, 90))  # someone who stands in a room

    def show(change, status_is_met):
        pictures = [change(frame).colour for frame in frames]
        camera.picture = lambda number: pictures[number % len(pictures)]
        pipeline.until(lambda status: status_is_met(status["sources"]["door"]))

    def because(words):
        return lambda door: door["state"] == "degraded" and words in door["why"]

    with HttpCamera() as camera:
        camera.picture = lambda number: frames[number % len(frames)].colour
        door = {"name": "door", "kind": "video", "url": camera.url, "frozen_after": 600}
        zone = {"name": "room", "rectangle": [[-9, -9], [9, 9]]}
        pipeline.start(door, zones=[zone], record={"path": "a.mcap"})
        pipeline.until(lambda _: pipeline.printed)
        show(lambda frame: turned(frame, pan=6), because("bumped"))
        show(
            lambda frame: lit(frame, 0.04),
            lambda door: because("dark")(door) and not door["people"],
        )
        events = pipeline.stop()

    assert_whole(events)
    assert (events[0]["zone"], len(events[0]["position"])) == ("room", 3)
    assert (events[-1]["reason"], events[-1]["position"]) == ("lost", None)
    assert stories(analyzed(tmp_path / "a.mcap")) == stories(events)
