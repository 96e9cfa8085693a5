from itertools import takewhile

import av
import numpy as np
import pytest
import yaml

import edge
from calibration.poses import STANDARD
from engines.simulation.worker import Worker
from research.synthetic.filming import film, write_folder
from tests.edge.api.comparing import SITE, comparable, xyz_of
from tests.support.pipeline import Tracker, replay
from tests.support.work_stream import journalled

JOINTS = edge.sample_joints(20, work="packing")
TIMES, XYZ = JOINTS.t.to_numpy(), xyz_of(JOINTS)
OPTICS = {"fx": 230, "fy": 230, "cx": 159.5, "cy": 119.5}
DEPTH, RGB = np.zeros((240, 320), np.uint16), np.zeros((240, 320, 3), np.uint8)


def gathered(processor, settled):
    """`settled` is lazy, so its pushes are made before the processor is closed."""
    settled = [*settled, processor.close()]
    return edge.Result(*([item for one in settled for item in one[part]] for part in (0, 1)))


def pushed(times, poses, person=None, **settings):
    processor = edge.Processor(config=SITE, **settings)
    rows = zip(times, poses, strict=True)
    return gathered(processor, (processor.push_joints(t, pose, person) for t, pose in rows))


def by_name(xyz):
    return [dict(zip(STANDARD, pose, strict=True)) for pose in xyz]


def assert_same(result, events, records, *also):
    assert comparable(result.events, *also) == comparable(events, *also) != []
    assert comparable(result.records, *also) == comparable(records, *also) != []


def test_a_files_frames_give_what_edge_replay_gives_for_it(tmp_path):
    """A file's clock jump is not bridged. Its axes are a Kinect's: millimetres, with Y down."""
    times, xyz = TIMES + 100 * (TIMES > 7), XYZ[..., [0, 2, 1]] * [1000, -1000, 1000]
    table = JOINTS.assign(t=times)
    table[table.columns[1:-1]] = xyz.reshape(len(xyz), -1)
    table.to_csv(take := tmp_path / "joints.csv", index=False)
    result, from_file = pushed(times, by_name(xyz), live=False), edge.analyze(take, config=SITE)
    assert_same(result, replay(take, "--config", SITE), from_file.records)


def test_a_live_feed_with_no_fault_differs_from_its_file_only_in_origin():
    result, from_file = pushed(TIMES, XYZ, layout="standard"), edge.analyze(JOINTS, config=SITE)
    assert_same(result, from_file.events, from_file.records, "origin")
    assert {event.origin for event in result.events} == {"live"}


def test_a_live_feed_whose_clock_jumps_gives_what_a_zmq_source_gives(pipeline):
    times = TIMES + 1000 * (TIMES > 6.5) - 5000 * (TIMES > 12)
    tracker, site = Tracker("joints"), yaml.safe_load(SITE.read_text())
    tracker.source["lost_after"] = 60
    pipeline.start(tracker.source, **{key: site[key] for key in ("bins", "procedures", "rules")})
    tracker.send(times, XYZ)
    pipeline.until(lambda status: status["nodes"]["sink"]["frames"] == len(times))
    events = pipeline.stop()

    settings = {"up": "z", "units": "m", "lost_after": 60}
    result = pushed(times, by_name(XYZ), "a", **settings)
    assert_same(result, events, journalled(pipeline))
    unbridged = pushed(times, by_name(XYZ), "a", live=False, **settings)
    assert comparable(unbridged.events, "origin") != comparable(events, "origin")


@pytest.mark.slow
def test_depth_frames_give_what_their_folder_does(tmp_path):
    times = np.arange(6) / 10
    bodies = Worker(0).perform(times)[0].astype(float)
    bodies += np.append((0, 3) - bodies[0, 0, :2], 0)
    frames = [film([body], t=t, colour=False) for t, body in zip(times, bodies, strict=True)]
    expected = edge.analyze(write_folder(tmp_path / "joints", frames), tilt=22)

    processor, buffer = edge.Processor(camera=OPTICS, tilt=22, live=False), DEPTH.copy()

    def push(frame):
        buffer[:] = frame.depth  # as a driver that reuses its memory does
        return processor.push_frame(frame.t, depth=buffer)

    assert_same(gathered(processor, map(push, frames)), expected.events, expected.records)


def test_a_videos_frames_give_what_the_video_does(data):
    video = data / "video/home/s1-adl10.mp4"
    processor = edge.Processor(name=video.stem, live=False)
    with av.open(video) as container:
        tick, start = float(container.streams[0].time_base), container.start_time / av.time_base
        timed = ((frame.pts * tick - start, frame) for frame in container.decode(video=0))
        frames = takewhile(lambda each: each[0] < 1.5, timed)
        pushes = (processor.push_frame(t, frame.to_ndarray(format="rgb24")) for t, frame in frames)
        result = gathered(processor, pushes)
    expected = edge.analyze(video, end=1.5)
    assert_same(result, expected.events, expected.records)


def test_marks_belong_to_the_work_and_one_before_the_first_frame_is_kept():
    processor = edge.Processor(config=SITE, layout="standard")

    def pushes():
        yield processor.push_mark("load_kg", np.int64(12))
        for t, pose in zip(TIMES, XYZ, strict=True):
            yield processor.push_joints(t, pose)
            if t == 5:
                yield processor.push_mark("order", "A-17")

    result = gathered(processor, pushes())
    assert list(result.work("mark").value) == [12, "A-17"]
    assert {"t": 5, "key": "order", "value": "A-17"} in result.work("cycle").marks[0]
    assert result.work("lift").load_kg[0] == 12


def test_silence_loses_everyone_and_the_last_events_outlive_the_with_block():
    with edge.Processor(layout="standard") as processor:
        for t, pose in zip(TIMES[:50], XYZ, strict=False):
            processor.push_joints(t, pose, person=7)
        assert processor.push_silence().events[-1].reason == "lost"
        for t, pose in zip(TIMES[100:150], XYZ, strict=False):
            processor.push_joints(t, pose, person=7)
    last = processor.close().events[-1]
    assert (last.person, last.reason) == ("7", "stopped") and processor.close() == ([], [])
    with pytest.raises(edge.InputError, match="closed"):
        processor.push_joints(20, XYZ[0])


def test_a_refused_frame_changes_nothing():
    processor = edge.Processor(config=SITE, layout="standard")

    def pushes():
        for t, pose in zip(TIMES, XYZ, strict=True):
            for bad in ((np.nan, pose), (t, pose[1:]), (t, {"tail": [0, 0, 0]})):
                with pytest.raises(edge.InputError):
                    processor.push_joints(*bad)
            yield processor.push_joints(t, pose)

    expected = pushed(TIMES, XYZ, layout="standard")
    assert_same(gathered(processor, pushes()), expected.events, expected.records)


def test_a_body_that_never_shows_its_up_axis_is_refused_at_the_end():
    processor = edge.Processor(layout="standard")
    processor.push_joints(0, XYZ[0] @ np.array([[1, 0, 0], [0, 1, -1], [0, 1, 1]]) / 1.2)
    with pytest.raises(edge.InputError, match="which axis is up"):
        processor.close()


@pytest.mark.parametrize(
    ("settings", "use", "message"),
    [
        ({"name": "a/b"}, None, "name='a/b'"),
        ({"lost_after": 0}, None, "lost_after=0"),
        ({"rate": 30}, None, "its own `t`"),
        ({"layout": "nobody's"}, None, "neither a YAML file"),
        ({"camera": {"fx": 1}}, None, "fx, fy, cx and cy"),
        ({"camera": OPTICS | {"fx": -1}}, None, "camera: fx=-1"),
        ({"camera": OPTICS | {"depthscale": 1}}, None, "did you mean 'depth_scale'"),
        ({}, lambda p: p.push_joints(None, {}), "t: give the frame's time"),
        ({}, lambda p: p.push_joints(1.7e12, {}), "in seconds"),
        ({}, lambda p: p.push_joints(0, {}, "a\nb"), "person"),
        ({}, lambda p: p.push_joints(0, XYZ[0]), "give the Processor a `layout`"),
        ({}, lambda p: p.push_joints(0, {"neck": [1]}), r"shape \(1, 1\)"),
        ({}, lambda p: p.push_joints(0, {"neck": "abc"}), "give numbers"),
        ({}, lambda p: p.push_joints(0, {3: [0, 0, 0]}), "name is text"),
        ({}, lambda p: p.push_mark("load_kg", "heavy"), "load_kg is a number"),
        ({}, lambda p: p.push_frame(0), "give `depth` or `rgb`"),
        ({}, lambda p: p.push_frame(0, RGB / 255), "float64 .* give uint8"),
        ({}, lambda p: p.push_frame(0, RGB[..., 0]), r"\(height, width, 3\)"),
        ({}, lambda p: p.push_frame(0, RGB[:4, :4]), "a side must have"),
        ({}, lambda p: p.push_frame(0, depth=DEPTH), "needs the Processor's `camera`"),
        ({"camera": OPTICS}, lambda p: p.push_frame(0, RGB[:100], DEPTH), "align"),
        ({"camera": OPTICS}, lambda p: p.push_frame(0, depth=DEPTH[:100]), "outside"),
        (
            {},
            lambda p: (p.push_joints(0, by_name(XYZ)[0]), p.push_frame(0, RGB)),
            "either joints or images",
        ),
    ],
)
def test_bad_input_raises_input_error(settings, use, message):
    with pytest.raises(edge.InputError, match=message):
        use(edge.Processor(**settings))
