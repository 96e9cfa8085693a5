from contextlib import suppress
from dataclasses import replace

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from calibration.poses import Poses
from engines.dest.features.featurizer import Steps
from engines.dest.features.presence import STEP, Moment
from nodes.transport import wire
from nodes.transport.packing import MAX_INLINE_BYTES

seeded = settings(derandomize=True, deadline=None, max_examples=200)


def packet_of(rows, name):
    xyz = np.random.default_rng(rows).normal(size=(rows, 16, 3)).astype(np.float32)
    xyz[::3, 2] = np.nan
    poses = Poses(np.arange(rows) / 7 + 1.7e9, (name,) * rows, xyz, ("toe",))
    poses = replace(poses, misplaced=np.arange(rows) % 2 == 1, neck_offset=rows % 3 * 7.5)
    steps = Steps([Moment(STEP, name, 0.1, 0.2, row) for row in range(rows)], xyz[:, 3:5, 0])
    return wire.Packet(name, rows, 12.5, poses=poses, steps=steps)


def as_received(frames):
    return [bytearray(memoryview(frame)) for frame in frames]


@seeded
@given(rows=st.integers(0, 200), name=st.text())
def test_a_packet_arrives_as_it_was_sent(rows, name):
    sent = packet_of(rows, name)
    frames = wire.encode(sent)
    got = wire.decode(as_received(frames))
    assert (got.source, got.number, got.unix) == (name, rows, 12.5)
    assert (got.poses.person, got.poses.extra) == (sent.poses.person, ("toe",))
    assert got.poses.neck_offset == sent.poses.neck_offset
    assert got.steps.moments == sent.steps.moments
    np.testing.assert_array_equal(got.poses.t, sent.poses.t)
    np.testing.assert_array_equal(got.poses.xyz, sent.poses.xyz)
    np.testing.assert_array_equal(got.poses.misplaced, sent.poses.misplaced)
    np.testing.assert_array_equal(got.steps.values, sent.steps.values)
    if sent.poses.xyz.nbytes >= MAX_INLINE_BYTES:
        assert frames[1] is sent.poses.xyz


@seeded
@given(rows=st.sampled_from([1, 100]), at=st.integers(0, 10**4), junk=st.binary(max_size=4))
def test_a_damaged_packet_is_a_value_error_or_still_a_packet(rows, at, junk):
    header, *arrays = as_received(wire.encode(packet_of(rows, "a")))
    header[at % len(header) : at % len(header) + 1] = junk
    with suppress(ValueError):
        poses = wire.decode([header, *arrays]).poses
        assert poses is None or poses.xyz.shape == (len(poses.person), len(poses.names), 3)
