import numpy as np
import pytest

from calibration.camera import Intrinsics, Mounting
from calibration.poses import JOINT
from calibration.skeleton import TRUNK
from engines.ddskel.card import BUNDLED, GRAPH, INT8_GRAPH, DDSkelCard
from engines.errors import InputError
from engines.pose.depth.ddskel_finder import DDSkelFinder
from engines.pose.depth.lifting import lift
from engines.pose.finder import THUMBNAIL_SIZE
from engines.pose.frame import Frame
from engines.pose.preprocessing import Preprocessor
from engines.runtimes.onnxruntime import OnnxGraph
from engines.simulation import render
from engines.simulation.sensor import DepthNoise
from engines.simulation.solids import rotation_z
from engines.simulation.worker import Worker
from research.synthetic.filming import ON_A_WALL, film, standing

CAMERA = Intrinsics(640, 480, 460.0, 460.0, 319.5, 239.5)
MOUNTING = Mounting(1.6, 12)


def people_in(frame):
    finder = DDSkelFinder()
    view = Preprocessor(THUMBNAIL_SIZE, Mounting()).view(frame)
    found = finder.find(view)
    lifted = [lift(figure, view.small, found.axis) for figure in found.figures]
    return [joints for joints in lifted if joints is not None], found


def filmed(people, room):
    depth = render.render(people, room, CAMERA, MOUNTING).depth
    read = DepthNoise().read(depth, np.random.default_rng(0))
    return Frame(0, CAMERA, (read * 1000).astype(np.uint16), 0.001)


def test_people_near_far_and_side_by_side_each_get_their_own_joints():
    (pose,), _ = Worker(0).perform(np.zeros(1))
    pose = pose - pose[JOINT["pelvis"]] * (1, 1, 0)
    places = [(-0.9, 2.0, 0), (0.3, 3.0, 0), (1.0, 3.1, 0), (-0.6, 4.6, 0)]
    people = [pose @ rotation_z(0.4 * i).T + place for i, place in enumerate(places)]
    found, _ = people_in(filmed(people, render.room(back=6, clear=np.array(places)[:, :2])))
    assert len(found) == len(people)
    for truth in map(MOUNTING.to_camera, people):
        assert min(np.nanmedian(np.linalg.norm(one - truth, axis=1)) for one in found) < 0.1


@pytest.mark.parametrize("seed", range(6))
def test_a_furnished_room_shows_nobody_and_no_axis(seed):
    found, findings = people_in(filmed([], render.room(seed, clutter=12, clear=[(0, 0)])))
    assert not found
    assert not findings.axis.any()


@pytest.mark.parametrize("millimetres", [0, 300, 2000, 65535])
def test_a_blank_image_shows_nobody(millimetres):
    assert not people_in(Frame(0, CAMERA, np.full((480, 640), millimetres, np.uint16), 0.001))[0]


def test_someone_who_walks_away_and_stops_is_seen_from_behind():
    times, figures = np.arange(20) / 10, []
    (pose,), _ = Worker(0).perform(np.zeros(1))
    x, y, _ = pose[JOINT["right_hip"]] - pose[JOINT["left_hip"]]
    pose = (pose - pose[JOINT["pelvis"]] * (1, 1, 0)) @ rotation_z(np.arctan2(y, x))
    finder, preprocessor = DDSkelFinder(), Preprocessor(THUMBNAIL_SIZE, ON_A_WALL)
    for t in times:
        view = preprocessor.view(film([np.add(pose, (0, 3 + min(t, 1), 0))], t=t, colour=False))
        figures += finder.find(view).figures
    assert len(figures) == len(times)
    for figure in figures[5:]:
        assert figure.pixels[JOINT["left_shoulder"], 0] < figure.pixels[JOINT["right_shoulder"], 0]


class Biased(OnnxGraph):
    """Gives fixed log odds of a front, as a network does that errs alike in every frame."""

    odds = 2.0

    def run(self, inputs):
        return super().run(inputs) | {"front": np.float32([self.odds])}


def test_a_back_stays_a_back_while_they_stand_unless_the_network_is_sure():
    (pose,), _ = Worker(0).perform(np.zeros(1))
    x, y, _ = pose[JOINT["right_hip"]] - pose[JOINT["left_hip"]]
    pose = (pose - pose[JOINT["pelvis"]] * (1, 1, 0)) @ rotation_z(np.arctan2(y, x))
    graph, preprocessor = Biased(BUNDLED / GRAPH), Preprocessor(THUMBNAIL_SIZE, ON_A_WALL)
    finder = DDSkelFinder(opener=lambda *_: graph)

    def seen_from_behind(t):
        frame = film([np.add(pose, (0, 2.5 + min(t, 1.5), 0))], t=t, colour=False)
        (figure,) = finder.find(preprocessor.view(frame)).figures
        return figure.pixels[JOINT["left_shoulder"], 0] < figure.pixels[JOINT["right_shoulder"], 0]

    assert all([seen_from_behind(t) for t in np.arange(80) / 10][15:])
    graph.odds = 6.0
    assert not [seen_from_behind(t) for t in np.arange(80, 100) / 10][-1]


@pytest.mark.parametrize("x", [-1.4, 1.4])
@pytest.mark.parametrize("empty_frames", [2, 3])
def test_a_newcomer_at_either_side_is_found_by_their_second_frame(x, empty_frames):
    finder, preprocessor = DDSkelFinder(), Preprocessor(THUMBNAIL_SIZE, ON_A_WALL)
    room = render.room(clutter=0)
    for i, people in enumerate([[]] * empty_frames + [[standing(x, 2.2)]] * 2):
        found = finder.find(preprocessor.view(film(people, room, t=i / 15, colour=False)))
    assert len(found.figures) == 1


@pytest.mark.parametrize(
    ("int8", "runtime", "opened"),
    [(True, "numba", INT8_GRAPH), (True, "tensorrt", GRAPH), (False, "numba", GRAPH)],
)
def test_a_cpu_runs_the_int8_graph_if_the_card_vouches_for_it(tmp_path, int8, runtime, opened):
    DDSkelCard.read(BUNDLED).model_copy(update={"int8": int8}).write(tmp_path)
    for name in (GRAPH, INT8_GRAPH):
        (tmp_path / name).write_bytes(b"graph")
    paths = []
    DDSkelFinder(runtime, tmp_path, lambda path, _: paths.append(path))
    assert paths == [tmp_path / opened]


def test_legs_below_the_image_are_left_out():
    frame = film([standing(y=1.4)], mounting=Mounting(1.5), colour=False)
    (joints,), _ = people_in(frame)
    assert np.isnan(joints[[JOINT["left_ankle"], JOINT["right_ankle"]]]).all()
    assert np.isfinite(joints[TRUNK]).all()


@pytest.mark.parametrize(("size", "cause"), [("paper", "finds no joints"), ("edge", "is missing")])
def test_a_model_that_cannot_find_joints_is_refused(tmp_path, size, cause):
    DDSkelCard.read(BUNDLED).model_copy(update={"size": size}).write(tmp_path)
    with pytest.raises(InputError, match=cause):
        DDSkelFinder(folder=tmp_path)
