"""The bundled model from straight above, and where a table hides the legs."""

import numpy as np
import pytest

from calibration.camera import Mounting
from calibration.poses import JOINT
from edge.training.ddskel.data import poses_in, score_samples
from engines.ddskel.datasets.postures import PoseSampler
from engines.ddskel.evaluation import held_out
from engines.pose.estimator import PoseEstimator
from engines.pose.finders import FinderChoice
from nodes.capture.cameras.folder import read_folder


def estimator(tilt):
    return PoseEstimator(FinderChoice("ddskel"), Mounting(tilt=tilt))


@pytest.mark.parametrize(("tilt", "table"), [(90, False), (30, True)])
def test_rendered_people_are_found_with_their_wrists(data, tilt, table):
    postures = PoseSampler(poses_in([data / "uw-iom/test"]))
    scenes = held_out.rendered(postures, tilt, table, 60, colour=False)
    scores = score_samples(scenes, estimator(tilt)).summary()
    assert scores["found"] >= 85
    assert scores["wrists_in_view"] >= 60


def test_a_real_packer_is_followed_from_above_until_their_head_leaves_the_picture(data):
    camera, frames = estimator(90), list(read_folder(data / "openpack/overhead"))
    estimates = [camera.estimate(frame) for frame in frames]
    counts = [len(estimate.findings.figures) for estimate in estimates]
    assert counts[:9] == [1] * 9
    assert max(counts) == 1
    for view, findings, *_ in estimates[:5]:  # the left arm is stretched over the bench
        pixels = findings.figures[0].pixels[[JOINT["left_elbow"], JOINT["left_wrist"]]]
        columns, rows = np.rint(pixels).astype(int).T
        bench = np.median(view.small.depth[-10:])
        depths = view.small.depth[rows, columns]
        assert ((depths > 0) & (depths < bench)).all()
