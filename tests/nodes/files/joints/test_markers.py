import numpy as np
import pytest

from calibration.poses import JOINT
from tests.support.mocap.motion import assert_same_limbs, read, simulated, skin_markers
from tests.support.mocap.writers import write_c3d, write_nexus, write_qualisys, write_trc

TAKE = simulated(seconds=6)
MARKERS = {name: track * 1000 for name, track in skin_markers(TAKE.xyz).items()}


class Again(str):
    """A name that a dict may hold twice."""

    __eq__, __hash__ = object.__eq__, object.__hash__


WRITERS = {
    "c3d": lambda path, points: write_c3d(path.with_suffix(".c3d"), points, 10, "mm"),
    "trc": lambda path, points: write_trc(path, TAKE.t, points, "mm"),
    "nexus": lambda path, points: write_nexus(path, points, 10),
    "qualisys": lambda path, points: write_qualisys(path, TAKE.t, points),
}


@pytest.fixture
def whole(tmp_path):
    return read(write_trc(tmp_path / "whole.trc", TAKE.t, MARKERS, "mm")).xyz


@pytest.mark.parametrize("kind", WRITERS)
def test_a_marker_in_pieces_is_joined(tmp_path, caplog, whole, kind):
    first, second, third = (MARKERS["LSHO"].copy() for _ in range(3))
    first[20:], second[:20], second[40:], third[:40] = np.nan, 0, 0, np.nan
    points = MARKERS | {"LSHO": first, Again("LSHO"): second, "LSHO-1": third, "*17": first}
    poses = read(WRITERS[kind](tmp_path / "a.txt", points))
    assert_same_limbs(poses.xyz, whole)
    assert not poses.extra
    assert not caplog.text


def test_two_points_of_one_name_at_once_are_pointed_out(tmp_path, caplog, whole):
    points = MARKERS | {Again("LSHO"): MARKERS["LKNE"]}
    assert_same_limbs(read(WRITERS["trc"](tmp_path / "a.trc", points)).xyz, whole)
    assert caplog.text.count("two points are 'LSHO' at once") == 1


@pytest.mark.parametrize("hidden", ["LASI", "RPSI", "LASI RASI LPSI RPSI"])
def test_hidden_markers_on_the_pelvis_cost_only_the_hips(tmp_path, whole, hidden):
    points = {name: track.copy() for name, track in MARKERS.items()}
    for name in hidden.split():
        points[name][30:] = np.nan
    whole[30:, [JOINT["left_hip"], JOINT["right_hip"]]] = np.nan
    assert_same_limbs(read(WRITERS["trc"](tmp_path / "a.trc", points)).xyz, whole, within=0.05)


def test_subjects_without_prefixes_are_people(tmp_path, whole):
    points = MARKERS | {Again(name): track + 1000 for name, track in MARKERS.items()}
    poses = read(WRITERS["c3d"](tmp_path / "a", points))
    assert poses.person[:3] == ["1", "2", "1"]
    assert_same_limbs(poses.xyz[1::2], whole + 1)


@pytest.mark.parametrize(
    ("sided", "names"),
    [
        ("{S}_{}", "IAS IPS SAJ HLE RSP UHE FLE FAL"),
        ("{S}_{}", "IAS IPS SAE HLE RSP USP FLE FAL"),
        ("{S}{}", "IAS IPS CAJ HLE RSP USP FLE FAL"),
        ("{}_{S}", "IAS IPS SAT HLE RSP UHE FLE FAL"),
        ("Worker:{S}{}", "ASIS PSIS SHO LEE LW MW LEK LM"),
        ("{}{s}", "ASIS PSIS AC LEL RSP USP LFC LMAL"),
        (
            "{Side} {}",
            "ASIS PSIS Acromion LateralElbow RadialStyloid UlnarStyloid LateralKnee "
            "LateralMalleolus",
        ),
    ],
)
def test_markers_named_by_landmark_give_the_same_joints(tmp_path, caplog, whole, sided, names):
    gait = ["ASI", "PSI", "SHO", "ELB", "WRA", "WRB", "KNE", "ANK"]
    points = {
        sided.format(name, S=side[0], s=side[0].lower(), Side=side): MARKERS[side[0] + usual]
        for usual, name in zip(gait, names.split(), strict=True)
        for side in ("Left", "Right")
    }
    poses = read(write_trc(tmp_path / "a.trc", TAKE.t, points, "mm"))
    assert_same_limbs(poses.xyz, whole)
    assert not caplog.text
