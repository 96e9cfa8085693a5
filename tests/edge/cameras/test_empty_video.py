import pytest

import edge as api
from tests.support.cameras.videos import numbered, write_video
from tests.support.pipeline import edge

WARNING = "nobody was ever seen"


@pytest.fixture
def empty(tmp_path):
    return write_video(tmp_path / "empty.mp4", map(numbered, range(3)), rate=10)


@pytest.mark.parametrize(
    ("command", "out"), [("replay", None), ("convert", "out.csv"), ("convert", "out.mp4")]
)
def test_a_command_says_once_that_nobody_was_seen(empty, command, out):
    done = edge(command, empty, *([empty.with_name(out)] if out else []))
    assert done.returncode == 0
    assert done.stderr.count(WARNING) == 1


def test_the_api_names_the_video_in_which_nobody_was_seen(empty, caplog):
    assert api.analyze(empty).events == []
    assert f"empty: {WARNING}" in caplog.text
