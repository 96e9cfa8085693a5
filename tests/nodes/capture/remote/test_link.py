from dataclasses import replace

import msgpack
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from calibration.camera import Intrinsics, Mounting
from calibration.poses import Poses
from engines.dest.features.featurizer import Featurizer
from engines.dest.model import Model
from engines.errors import InputError
from engines.pose.frame import ColourLens, Frame
from engines.pose.preprocessing import Preprocessor
from engines.stages.packet import RESTART, Packet
from nodes.capture.cameras import read_frames
from nodes.capture.cameras.realsense import RealSenseSource
from nodes.capture.remote import link
from nodes.capture.remote.source import Receiver, Remote, RemoteSource
from nodes.capture.sources.simulated import SimulatedSource
from nodes.source import Malformed
from nodes.transport import wire
from research.synthetic.filming import film
from tests.nodes.transport.hands import hand, with_pixels_and_hands
from tests.support.pipeline import work

CARD = Model.open("warehouse").card
CAMERA = Intrinsics(32, 24, 30.0, 30.0, 15.5, 11.5)
LENS = ColourLens(CAMERA, np.eye(3, 4, dtype=np.float32), np.zeros(5, np.float32))
FRAME = Frame(
    0.0, CAMERA, np.full((24, 32), 2000, np.uint16), 0.001, np.zeros((24, 32, 3), np.uint8), LENS
)
POSES = Poses(np.arange(2) / 10, ("a", "a"), work(0, 0.2)[1].astype(np.float32))
WITH_HANDS = with_pixels_and_hands(POSES)
CONTENTS = [{"poses": POSES}, {"poses": WITH_HANDS}, {"frame": FRAME}]

values = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-(2**63), 2**64 - 1)
    | st.floats()
    | st.text(max_size=3)
    | st.binary(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.just("a"), inner),
    max_leaves=4,
)


def message(source="bay", kind="", **content):
    packet = Packet(source, 1, 0.0, kind, stamps=(1.0, 1.5), **content)
    return [msgpack.packb(link.Report(link.own_version(), 0, 0)), *wire.encode(packet)]


@pytest.mark.slow
@settings(max_examples=900, derandomize=True, deadline=None)
@given(
    st.sampled_from(CONTENTS),
    st.randoms(),
    values,
)
def test_a_packet_with_any_part_replaced_is_refused_or_does_no_harm(content, random, value):
    report, header = message(**content)
    fields = msgpack.unpackb(header[1:])

    def places(parts):
        for index, part in enumerate(parts):
            yield parts, index
            yield from places(part) if isinstance(part, list) else ()

    parts, index = random.choice(list(places(fields)))
    parts[index] = value
    try:
        _, packet = link.read([report, header[:1] + msgpack.packb(fields)])
    except ValueError:
        return
    assert wire.decode(wire.encode(packet)).source == packet.source
    if packet.poses:
        assert np.isfinite(Featurizer(CARD).push(packet.poses).values).all()
    else:
        assert np.isfinite(Preprocessor((16, 16), Mounting()).view(packet.frame).depth).all()


@pytest.mark.parametrize(
    ("frames", "why"),
    [
        ([b""], ""),
        ([msgpack.packb(("9.1.0", "of a later form"))], "runs edge 9.1.0, and the pipeline runs"),
        ([msgpack.packb((1, 0, 0))], "runs edge 0.1.0, and the pipeline runs"),
        ([msgpack.packb(("\x1b[2J", 0, 0, ""))], "no packet"),
        ([msgpack.packb(link.Report(link.own_version(), -1, 0))], "counts"),
        (message(poses=replace(WITH_HANDS, pixels=WITH_HANDS.pixels[:1])), "shape"),
        (message(poses=replace(WITH_HANDS, hands=WITH_HANDS.hands[:1])), "rows of hands"),
        (message(poses=replace(WITH_HANDS, image_size=(640, -1))), "no size"),
        (message(poses=replace(WITH_HANDS, hands=[[hand("middle", 1)], []])), "no side"),
        (message(source="other", poses=POSES), "for the source 'bay'"),
        (message(frame=FRAME), "different kinds"),
        (message(poses=replace(POSES, t=np.array([0, 1e300]))), "not seconds"),
        (message(poses=replace(POSES, t=np.array([0, np.nan]))), "not seconds"),
        (message(poses=replace(POSES, person=("a", "\x1b[2J"))), "one line"),
        (message(poses=POSES, kind=RESTART), "one of"),
        (message(frame=replace(FRAME, depth=FRAME.depth[:8])), "does not fit"),
    ],
)
def test_a_bad_message_is_counted_and_answered_and_the_source_goes_on(frames, why):
    far, remote = SimulatedSource(name="bay"), Remote(endpoint="tcp://127.0.0.1:1")
    receiver = Receiver(RemoteSource(name="bay", far=far, remote=remote))
    list(receiver.take(b"peer", message(kind=RESTART)))
    *_, fault = receiver.take(b"peer", frames)
    assert isinstance(fault, Malformed)
    assert why in receiver.answer
    *_, poses = receiver.take(b"peer", message(poses=POSES))
    np.testing.assert_array_equal(poses.xyz, POSES.xyz)


def test_a_recording_whose_link_breaks_fails_rather_than_leave_a_hole():
    far, remote = RealSenseSource(name="bay", path="film"), Remote(endpoint="tcp://127.0.0.1:1")
    receiver = Receiver(RemoteSource(name="bay", far=far, remote=remote))
    for content in ({"kind": RESTART}, {"kind": RESTART}, {"frame": FRAME}):
        list(receiver.take(b"peer", message(**content)))
    with pytest.raises(InputError, match="hole"):
        list(receiver.take(b"peer", message(kind=RESTART)))


def test_frames_from_the_real_sdk_pass(tmp_path):
    pytest.importorskip("pyrealsense2")
    from tests.support.cameras.software_camera import record

    path = record(tmp_path / "take.db3", [film(t=n / 10) for n in range(2)])
    frames = list(read_frames(path, True))
    assert frames[0].lens
    for frame in (*frames, replace(frames[0], colour=None)):
        np.testing.assert_array_equal(link.read(message(frame=frame))[1].frame.depth, frame.depth)
