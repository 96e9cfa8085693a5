import socket
import unicodedata
from contextlib import contextmanager

import msgpack
import numpy as np
import pytest
import zmq
from hypothesis import given, settings
from hypothesis import strategies as st

from calibration.poses import JOINT, STANDARD, Poses
from engines.errors import InputError
from nodes.capture import live
from nodes.capture.live import LiveJoints, Observation
from nodes.capture.sources.zmq import MAX_MESSAGE_BYTES, ZmqSource, parse
from nodes.files.hints import BodyHints
from nodes.source import Malformed, Quiet
from tests.support.mocap.listening import Listening
from tests.support.mocap.motion import assert_same_limbs, simulated, tracks, y_up
from tests.support.ports import HOST, free_port

TAKE = simulated(seconds=30)
LINE_BREAKERS = {"Cc", "Cs", "Zl", "Zp"}  # a name may hold wide spaces, joiners and new letters
SEEDED = settings(derandomize=True, deadline=None, database=None, max_examples=100)


def messages(xyz, system="standard", **fields):
    points = tracks(xyz, system)
    return [
        {"t": t, "joints": {name: track[i].tolist() for name, track in points.items()}, **fields}
        for i, t in enumerate(TAKE.t[: len(xyz)].tolist())
    ]


@contextmanager
def pushing(**hints):
    source = ZmqSource(name="a", endpoint=f"tcp://{HOST}:{free_port()}", **hints)
    with Listening(source) as listening, zmq.Context() as context, context.socket(zmq.PUSH) as push:
        push.sndhwm = push.linger = 0
        push.connect(source.endpoint)

        def send(*all_of_them):
            for each in all_of_them:
                push.send(each if isinstance(each, bytes) else msgpack.packb(each))

        yield send, listening


def converted(joints, sent):
    return list(joints.convert([parse(msgpack.packb(message)) for message in sent]))


def test_a_crowd_pushed_at_full_speed_arrives_whole_and_in_order():
    crowd = [messages(TAKE.xyz[:10] + person, person=person) for person in range(200)]
    with pushing() as (send, listening):
        send(*(each for frame in zip(*crowd, strict=True) for each in frame))
        poses = listening.take(2000)
    assert list(poses.person) == [str(person) for person in range(200)] * 10
    assert_same_limbs(poses.xyz[199::200], TAKE.xyz[:10] + 199)


def test_with_up_and_units_given_the_first_frame_is_passed_on_at_once():
    (poses,) = converted(LiveJoints(BodyHints(up="z", units="m"), "a"), messages(TAKE.xyz[:1]))
    assert_same_limbs(poses.xyz, TAKE.xyz[:1])


def test_frames_held_while_mirrored_axes_are_found_come_afterwards():
    joints = LiveJoints(BodyHints(), "a")
    sent = messages(TAKE.xyz[..., [0, 2, 1]] * 100, "unreal")
    readings = [reading for each in sent for reading in converted(joints, [each])]
    assert readings[0] == Quiet()
    poses = Poses.join([reading for reading in readings if isinstance(reading, Poses)])
    assert_same_limbs(poses.xyz, TAKE.xyz)


def test_a_lone_frame_is_passed_on_when_no_more_follow():
    with pushing() as (send, listening):
        assert "connect a PUSH socket" in listening.why
        send(*messages(y_up(TAKE.xyz[:1]) * 1000))
        assert_same_limbs(listening.take(1).xyz, TAKE.xyz[:1])


def test_an_assumed_handedness_is_corrected_aloud(caplog):
    joints = LiveJoints(BodyHints(up="z", units="m"), "a")
    sent = messages(TAKE.xyz * [1, -1, 1])
    poses = Poses.join([reading for each in sent for reading in converted(joints, [each])])
    assert_same_limbs(poses.xyz[50:], TAKE.xyz[50:])
    assert "now shows Z up, left-handed" in caplog.text


def test_an_unclear_up_axis_is_explained_and_holds_a_bounded_number_of_frames(monkeypatch):
    monkeypatch.setattr(live, "MAX_PENDING_ROWS", 100)
    joints = LiveJoints(BodyHints(), "a")
    sent = messages(TAKE.xyz @ [[1, 0, 0], [0, 0.707, 0.707], [0, -0.707, 0.707]])
    readings = [r for i in range(0, 300, 100) for r in converted(joints, sent[i : i + 100])]
    assert all("`up`" in reading.why for reading in readings)
    assert sum(isinstance(reading, Malformed) for reading in readings) == 200


def test_names_may_vary_between_messages():
    sent = messages(TAKE.xyz[:8], "mixamo")
    sent[1]["joints"]["LeftHand"] = None
    sent[2]["joints"]["LeftHand"] = [1, np.nan, None]
    del sent[3]["joints"]["LeftHand"]
    sent[4]["joints"] = dict(reversed(sent[4]["joints"].items()))
    sent[5] = messages(TAKE.xyz[:8], "coco")[5]
    sent[6]["joints"] = {}
    sent[7]["joints"] = {"LeftShoulder": [1, 1, 1]}  # still the collar bone
    expected = TAKE.xyz[:8].copy()
    expected[1:4, JOINT["left_wrist"]] = expected[6:] = np.nan
    (poses,) = converted(LiveJoints(BodyHints(up="z", units="m"), "a"), sent)
    assert_same_limbs(poses.xyz, expected)
    assert poses.extra == ("Hips", "Spine")


def test_malformed_messages_are_explained_and_the_stream_goes_on():
    (good,) = messages(TAKE.xyz[:1])
    bad = {
        "not msgpack": b"\xc1",
        "not a map": [1, 2],
        "'t' must be": {**good, "t": np.inf},
        "less than 1e+11": {**good, "t": 1.7e18},
        "'person' must be": {**good, "person": "a\x1b[2J"},
        "'joints' must be": {"t": 1},
        "three numbers": {"t": 1, "joints": {"head": ["1", "2", "3"]}},
        "at most 1024": {"t": 1, "joints": dict.fromkeys(map(str, range(1025)))},
        "at most 128": {"t": 1, "joints": {"a" * 129: None}},
        "no body: 'paw'": {"t": 1, "joints": {"paw": [1, 2, 3]}},
        "the limit is": bytes(MAX_MESSAGE_BYTES + 1),
    }
    with pushing(up="z", units="m") as (send, listening):
        send(*bad.values(), good)
        assert len(listening.take(1)) == 1
    assert len(listening.faults) == len(bad)
    assert all(any(words in fault for fault in listening.faults) for words in bad)


def test_a_port_in_use_or_open_to_the_network_is_refused():
    with socket.create_server((HOST, 0)) as taken, pytest.raises(InputError, match="in use"):
        ZmqSource(name="a", endpoint=f"tcp://{HOST}:{taken.getsockname()[1]}").check()
    with pytest.raises(InputError, match="insecure: true"):
        ZmqSource(name="a", endpoint="tcp://0.0.0.0:5550").check()


NUMBERS = st.floats() | st.integers(-(2**63), 2**64 - 1)
ANYTHING = st.recursive(
    st.none() | st.booleans() | NUMBERS | st.text(max_size=3) | st.binary(max_size=3),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(max_size=2), inner),
    max_leaves=5,
)
POINT = st.lists(NUMBERS, min_size=3, max_size=3)


def assert_is_harmless(message):
    for reading in LiveJoints(BodyHints(up="z", units="m"), "a").convert([parse(message)]):
        if isinstance(reading, Poses):
            assert np.isfinite(reading.t).all()
            assert not np.isinf(reading.xyz).any()
            assert LINE_BREAKERS.isdisjoint(map(unicodedata.category, reading.person[0]))
        else:
            assert isinstance(reading, Malformed | Quiet)


@SEEDED
@given(
    st.fixed_dictionaries(
        {
            "t": NUMBERS | ANYTHING,
            "joints": st.dictionaries(st.sampled_from(STANDARD) | st.binary(), POINT | ANYTHING),
        },
        optional={"person": ANYTHING},
    )
)
def test_any_fields_give_usable_poses_or_a_fault(fields):
    assert_is_harmless(msgpack.packb(fields))


@SEEDED
@given(st.integers(0, 600), st.integers(0, 8), st.binary(max_size=8))
def test_any_damage_gives_usable_poses_or_a_fault(at, cut, pasted):
    message = msgpack.packb(messages(TAKE.xyz[:1])[0])
    assert_is_harmless(message[:at] + pasted + message[at + cut :])


@SEEDED
@given(st.floats(-1e9, 1e9), st.dictionaries(st.text(max_size=9), POINT, min_size=1, max_size=5))
def test_a_well_formed_message_is_parsed_exactly(t, joints):
    observation = parse(msgpack.packb({"t": t, "person": "a", "joints": joints}))
    assert isinstance(observation, Observation)
    assert observation[:3] == (t, "a", tuple(joints))
    np.testing.assert_array_equal(observation.xyz, np.array(list(joints.values()), float))
