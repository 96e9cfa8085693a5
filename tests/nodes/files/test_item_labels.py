from pathlib import Path

import pytest

from engines.errors import InputError
from nodes.files.labels.items import ItemLabel, read_item_labels

SHARED = """file,t,event,hand,u,v,note
train/a.mp4,1.5,pick,right,0.25,0.5,"a bottle, full"
other/a.mp4,soon,drop,,300,200,another clip's row, with a comma
train\\a.mp4,0:03.5,Place,both,0.75,1
./train/slides.mp4,,none,,,,
"""


def test_a_labels_file_above_gives_each_clip_its_own_rows_alone(tmp_path, monkeypatch):
    (tmp_path / "labels.csv").write_text(SHARED)
    (tmp_path / "train").mkdir()
    monkeypatch.chdir(tmp_path / "train")
    clip, slides = Path("a.mp4"), Path("../train/slides.mp4")
    assert read_item_labels([clip, slides, Path("unlabelled.mp4")]) == {
        clip: [ItemLabel("taken", 1.5, (0.25, 0.5)), ItemLabel("put", 3.5, (0.75, 1))],
        slides: [],
    }


def test_the_nearest_labels_win_and_a_file_with_no_rows_says_that_nothing_is_taken(tmp_path):
    (train := tmp_path / "train").mkdir()
    (tmp_path / "labels.csv").write_text(SHARED)
    (train / "labels.csv").write_text("file;t;change;u;v\nslides.mp4;2,5;put;0,1;0,2\n")
    (train / "a.items.csv").write_text("t,event,u,v\n")
    labels = read_item_labels([train / "a.mp4", train / "slides.mp4"])
    assert list(labels.values()) == [[], [ItemLabel("put", 2.5, (0.1, 0.2))]]


def test_another_programs_labels_file_is_passed_over_with_the_reason(tmp_path, caplog):
    (tmp_path / "labels.csv").write_text("image,class\ncat.png,cat\n")
    assert read_item_labels([tmp_path / "a.mp4"]) == {}
    assert "it needs the columns file, t, event, u, v" in caplog.text


@pytest.mark.parametrize(
    ("row", "cure"),
    [
        ("1,drop,0.5,0.5", "'drop'; write taken"),
        ("1,,0.5,0.5", "'event' holds ''; write taken"),
        ("1,put,320,0.5", "'u' holds '320'; .* not pixels"),
        ("1,put,0.5", "'v' holds ''"),
        (",put,0.5,0.5", "'t' holds ''"),
    ],
)
def test_a_bad_row_is_refused_with_its_line_and_the_cure(tmp_path, row, cure):
    (tmp_path / "a.items.csv").write_text(f"t,event,u,v\n0.5,taken,0.5,0.5\n{row}\n")
    with pytest.raises(InputError, match=rf"a\.items\.csv:3: .*{cure}"):
        read_item_labels([tmp_path / "a.mp4"])
