"""Every command that reads images must use the finder, and the DDSkel, that a pipeline would."""

import shutil
import subprocess

import pytest

from engines.ddskel.card import BUNDLED, GRAPH
from research.synthetic.filming import film, standing, write_folder
from tests.support.pipeline import EDGE, analyzed, edge, replay, stories
from tests.support.ports import free_endpoint


@pytest.fixture(scope="module")
def depth_only(tmp_path_factory):
    frames = [film([standing(x=0.02 * n)], t=n / 10, colour=False) for n in range(3)]
    return write_folder(tmp_path_factory.mktemp("finder") / "bay", frames * 4)


def test_a_remote_camera_with_no_colour_finds_the_people_that_it_finds_at_home(
    depth_only, pipeline
):
    camera = {"name": "bay", "kind": "realsense", "path": str(depth_only), "speed": None}
    pipeline.start(camera | {"remote": {"endpoint": free_endpoint()}}, wait=False)
    subprocess.run([*EDGE, "capture", "--config", pipeline.config], check=True, timeout=240)
    assert pipeline.process.wait(60) == 0, pipeline.log
    assert pipeline.printed
    assert stories(pipeline.printed) == stories(analyzed(depth_only))


def test_a_sites_own_ddskel_is_the_one_that_is_opened(depth_only, tmp_path):
    taught = shutil.copytree(BUNDLED, tmp_path / "taught")
    assert replay(depth_only, "--ddskel", taught)
    (taught / GRAPH).unlink()
    out = tmp_path / "out.csv"
    for command, *rest in (["replay"], ["eval"], ["convert", out]):
        done = edge(command, depth_only, *rest, "--ddskel", taught, status=2)
        assert f"{taught / GRAPH} is missing" in done.stderr
