"""Two cameras' hands and items, as those of their station."""

from dataclasses import replace

import numpy as np
import pytest

from calibration.camera import Mounting
from calibration.placement import FROM_CAMERA, Rig
from calibration.poses import HAND_POINTS, JOINT, MIRRORED, Hand, Poses
from engines.fusion.detections import Detections
from engines.items.item import Item
from engines.processor import PacketProcessor
from engines.stages.packet import STOP, Packet
from engines.stages.spec import SourceSpec, StationSpec
from research.synthetic.views import IMAGE, absent, cameras_around, filmed, seen_from, take

WORKER = take(5)
FRONT, SIDE = cameras_around(WORKER, 0, 50)
PLACES = {"front": FRONT, "side": replace(SIDE, offset=2.5)}
SIZE = IMAGE.width, IMAGE.height
MOUNTING = Mounting(height=2.0, tilt=15.0)
# Level with the cameras, so that each one's ray to either spot crosses both of the other's.
SPOT = np.append(WORKER.xyz[20, 0, :2], FRONT.position[2])
BESIDE = SPOT + np.array([0.3, 0, 0])


def pixel_of(camera, point):
    place = PLACES[camera]
    return IMAGE.project((point - place.position) @ place.rotation @ FROM_CAMERA)


def sees(camera, at=SPOT, *, t=2.0, seen=3.0, change="taken", hand="left", person="7", sure=0.8):
    """An item as that camera gives it, from times and a place that are the station's."""
    place, pixel = PLACES[camera], tuple((pixel_of(camera, at) / SIZE).tolist())
    position = tuple(MOUNTING.to_room((at - place.position) @ place.rotation @ FROM_CAMERA))
    t, seen = t - place.offset, seen - place.offset
    return Item(change, t, seen, hand, person, {camera: pixel}, position, sure)


def frames(camera, items=(), *, depth=False, body=True, mirrored=False, until=5.0, looks=True):
    """The camera's packets. It calls the worker 7, and sees their left hand."""
    place, worker = PLACES[camera], replace(WORKER, person=["7"] * len(WORKER))
    wrists = pixel_of(camera, WORKER.xyz[:, JOINT["left_wrist"]]).astype(np.float32)
    worker = replace(worker, xyz=worker.xyz[:, MIRRORED]) if mirrored else worker
    worker = worker if body else absent(worker, 0, 9)
    found = filmed(place, worker)
    side, nowhere = "right" if mirrored else "left", np.full((HAND_POINTS, 3), np.nan, np.float32)
    hands = [[Hand(side, 1, body, 0.9, np.tile(at, (HAND_POINTS, 1)), nowhere)] for at in wrists]
    pixels = found.pixels.astype(np.float32)
    poses = Poses(found.t, found.person, found.xyz, pixels=pixels, hands=hands, image_size=SIZE)
    if depth:
        found = replace(Detections.of(seen_from(place, worker)), mounting=MOUNTING)
    for row in range(round(until * 10)):
        rows = slice(row, row + 1)
        now = [item for item in items if abs(item.seen - poses.t[row]) < 0.01] if looks else None
        yield Packet(camera, 0, 0.0, detections=found[rows].with_pictures(camera, poses[rows], now))
    last = [item for item in items if item.seen + place.offset >= until]
    yield Packet(camera, 0, 0.0, STOP, items=last or None)


def fused(*cameras):
    """The station's packets."""
    station = SourceSpec("bench", station=StationSpec(list(PLACES), Rig((*PLACES.values(),))))
    processor = PacketProcessor([*map(SourceSpec, PLACES), station], None)
    packets = processor.push([packet for camera in cameras for packet in camera]).packets
    assert not any(packet.items for packet in packets if packet.source != "bench")
    return [packet for packet in packets if packet.source == "bench"]


def items_in(packets):
    return [item for packet in packets for item in packet.items or ()]


def merged(front, side, **options):
    return items_in(fused(frames("front", front, **options), frames("side", side, **options)))


@pytest.mark.parametrize("depth", [False, True])
def test_one_change_is_one_item_with_the_stations_clock_frame_and_person(depth):
    front, side = sees("front"), sees("side", t=2.2, seen=3.1, sure=0.9)
    (item,) = merged([front], [side], depth=depth)
    assert (item.t, item.seen, item.person, item.confidence) == (2.2, 3.1, "1", 0.9)
    assert (item.camera, item.pixels) == ("side", side.pixels | front.pixels)
    assert item.position == pytest.approx(SPOT, abs=0.001)


def test_a_change_that_one_camera_sees_waits_two_frames_and_is_not_given_again():
    front = sees("front")
    (item,) = merged([front], [])
    assert (item.seen, item.pixels, item.position) == (3.2, front.pixels, None)
    assert merged([front], [sees("side", seen=4.5)]) == [item]


def test_no_change_waits_for_a_camera_that_does_not_look_for_items():
    (item,) = items_in(fused(frames("front", [sees("front")]), frames("side", looks=False)))
    assert item.seen == 3.0


@pytest.mark.parametrize("depth", [False, True])
def test_two_things_that_are_taken_at_once_stay_two(depth):
    front = [sees("front"), sees("front", BESIDE, hand="right", seen=3.1)]
    side = [sees("side", seen=3.1), sees("side", BESIDE, hand="right")]
    items = merged(front, side, depth=depth)
    assert len(items) == 2
    assert {item.hand: item.position for item in items} == {
        "left": pytest.approx(SPOT, abs=0.001),
        "right": pytest.approx(BESIDE, abs=0.001),
    }


@pytest.mark.parametrize(
    ("other", "count"),
    [
        ({"hand": "right"}, 1),  # one thing in both hands
        ({"person": None}, 1),
        ({"at": BESIDE}, 1),  # one hand is in one place, however the cameras differ on it
        ({"at": BESIDE, "hand": "right"}, 2),
        ({"at": BESIDE, "person": None}, 2),
        ({"change": "put"}, 2),
        ({"t": 0.8}, 2),
    ],
)
def test_sightings_are_matched_by_kind_time_hand_and_place(other, count):
    assert len(merged([sees("front")], [sees("side", **other)], depth=True)) == count


def test_what_is_decided_as_the_cameras_stop_comes_with_the_stations_stop():
    last = [[sees(camera, t=4.5, seen=5.0, change="put")] for camera in PLACES]
    packets = fused(*map(frames, PLACES, last))
    assert (packets[-1].kind, len(packets[-1].items), len(items_in(packets))) == (STOP, 1, 1)


def test_items_are_none_from_when_no_camera_looks_for_them():
    packets = fused(frames("front", until=2.0), frames("side", looks=False))
    looked = [t for packet in packets if packet.items is not None for t in packet.poses.t]
    assert (min(looked), max(looked)) == (0.0, 2.2)


@pytest.mark.parametrize("how", [{}, {"mirrored": True}, {"body": False}])
def test_each_cameras_hand_and_item_are_the_stations_persons(how):
    wrist = WORKER.xyz[20, JOINT["left_wrist"]]
    side, person = "right" if how.get("mirrored") else "left", "7" if how.get("body", 1) else None
    seen = [sees("side", wrist, hand=side, person=person)]
    packets = fused(frames("front", depth=True), frames("side", seen, **how))
    poses = Poses.join([packet.poses for packet in packets if packet.poses])
    assert poses.person[20] == "1"
    assert [shown.camera for shown in poses.in_pictures("bench")[20]] == ["front", "side"]
    for shown in poses.cameras[20]:
        (hand,) = shown.hands
        assert (hand.side, hand.has_person, shown.size) == ("left", True, SIZE)
        assert hand.pixels[0] == pytest.approx(pixel_of(shown.camera, wrist))
        if person:
            assert shown.wrists[0] == pytest.approx(hand.pixels[0], abs=4)
    assert [(item.person, item.hand) for item in items_in(packets)] == [("1", "left")]


def test_with_only_arms_in_view_the_hands_and_the_item_are_nobodys():
    cameras = (frames(camera, [sees(camera, person=None)], body=False) for camera in PLACES)
    packets = fused(*cameras)
    assert [item.person for item in items_in(packets)] == [None]
    hands = [hand for shown in packets[0].poses.cameras[0] for hand in shown.hands]
    assert [hand.has_person for hand in hands] == [False, False]


@pytest.mark.parametrize("fault", [{"hands": None}, {"misplaced": np.ones(1, bool)}])
def test_a_camera_that_is_blind_or_out_of_its_place_has_no_picture(fault):
    nobody = absent(WORKER, 0, 9)[:1]
    sound = replace(nobody, pixels=nobody.xyz[..., :2], hands=[()], image_size=SIZE)
    faulty = replace(sound, t=sound.t - PLACES["side"].offset, **fault)
    packets = [Packet("front", 0, 0.0, poses=sound), Packet("side", 0, 0.0, poses=faulty)]
    packet, _ = fused(packets, [Packet(name, 0, 0.0, STOP) for name in PLACES])
    assert [shown.camera for shown in packet.poses.cameras[0]] == ["front"]
