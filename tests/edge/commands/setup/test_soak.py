import pytest

from tests.support.pipeline import edge, json_lines


@pytest.mark.long
def test_joints_a_station_and_a_video_lose_nothing_of_either_stream():
    lengths = "--hours", 1, "--station-hours", 0.1, "--video-hours", 0.01
    (joints,) = json_lines(edge("soak", *lengths, "--json").stdout)
    for part, people in ((joints, 30), (joints["station"], 3), (joints["video"], 2)):
        assert (part["people"], part["missing"], part["restarts"]) == (people, 0, 0)
        assert min(part["events"], part["work_records"]) >= people
