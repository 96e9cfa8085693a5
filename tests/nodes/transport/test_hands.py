"""Pixels, confidences and hands stay with their rows wherever joints go."""

from dataclasses import replace

import msgpack
import numpy as np
import pytest

from calibration.poses import Poses
from engines.items.item import Item
from engines.stages.packet import Packet
from engines.stages.rounding import rounded
from nodes.storage.recordings.format import pack_entry
from nodes.transport import wire
from nodes.transport.packing import pack_poses, unpack_poses
from tests.nodes.transport.hands import assert_same, hand, in_a_station, someone, someone_with_hands

FULL = replace(
    someone_with_hands(6),
    action=list("abcdef"),
    levelled=True,
    misplaced=np.arange(6) > 3,
    neck_offset=20.0,
    cameras=in_a_station(someone_with_hands(6)).cameras,
)


def test_slices_join_into_what_they_were_cut_from():
    assert all(getattr(FULL, name) is not None for name in Poses.__slots__)
    assert_same(Poses.join([FULL[:1], FULL[1:1], FULL[1:5], FULL[5:]]), FULL)


def test_selected_rows_keep_all_their_columns():
    expected = Poses.join([FULL[1:2], FULL[4:5]])
    assert_same(FULL.select(np.array([1, 4])), expected)
    assert_same(FULL.select(np.arange(6) % 3 == 1), expected)
    assert_same(someone(6).select(np.array([2])), someone(6)[2:3])


def test_rows_without_them_are_joined_as_unseen():
    joined = Poses.join([someone(2), FULL])
    assert np.isnan(joined.pixels[:2]).all() and np.isnan(joined.confidence[:2]).all()
    assert [len(hands) for hands in joined.hands] == [0, 0, 2, 1, 0, 2, 1, 0]
    np.testing.assert_array_equal(joined.pixels[2:], FULL.pixels)
    assert (joined.pixels.dtype, joined.action[1:3]) == (np.float32, ["", "a"])


def test_pixels_of_two_image_sizes_cannot_be_joined():
    assert FULL.can_join(FULL[:1])
    assert not FULL.can_join(replace(FULL, image_size=(1280, 720)))


@pytest.mark.parametrize("rows", [1, 300])  # in the header, and as frames of their own
@pytest.mark.parametrize("lacking", [(), ("hands", "image_size"), ("pixels", "confidence")])
def test_they_cross_the_wire(rows, lacking):
    poses = replace(someone_with_hands(rows), **dict.fromkeys(lacking))
    frames = wire.encode(Packet("bay", 1, 0.0, poses=poses))
    assert_same(wire.decode([bytearray(memoryview(frame)) for frame in frames]).poses, poses)


@pytest.mark.parametrize(
    "items",
    [
        None,
        (),
        (Item("put", 0.1, 0.7, "left", None, {"top": (0.1, 0.2), "left": (0.3, 0.4)}, None, 0.9),),
    ],
)
def test_items_and_a_stations_pictures_cross_the_wire(items):
    poses = in_a_station(someone_with_hands())
    frames = wire.encode(Packet("bay", 1, 0.0, poses=poses, items=items))
    packet = wire.decode([bytearray(memoryview(frame)) for frame in frames])
    assert_same(packet.poses, poses)
    assert packet.items == items
    assert [item.camera for item in packet.items or ()] == ["top"] * bool(items)


@pytest.mark.parametrize("pixel", [-12.3, 9000.0, -8192.0, np.nan])
def test_a_hand_is_packed_exactly_and_in_half_the_room_once_it_is_rounded(pixel):
    exact = hand("left", 1)._replace(xyz=hand("left", 2).xyz / 3)
    exact.pixels[0, 0] = pixel
    sizes = []
    for one in (exact, rounded(exact)):
        poses = replace(someone(1), hands=[(one,)])
        assert_same(unpack_poses(pack_poses(poses)), poses)
        sizes.append(len(msgpack.packb(pack_poses(poses))))
    assert np.abs(rounded(exact).xyz - exact.xyz).max() < 0.0005
    assert (sizes[0] - sizes[1] >= 210) == (not abs(pixel) > 8000)


def test_joints_without_them_are_recorded_in_the_four_values_of_format_1():
    poses = someone(1)
    stored = [[0.0], ["a"], ["<f4", [1, 15, 3], poses.xyz.tobytes()], []]
    assert pack_entry(Packet("bay", 1, 5.0, poses=poses)) == msgpack.packb([5.0, "", stored])
