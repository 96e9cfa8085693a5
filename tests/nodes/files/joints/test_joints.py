import logging
import re
import tracemalloc

import numpy as np
import pytest

from engines.errors import InputError
from nodes.capture.sources.file import FileSource
from nodes.capture.takes import find_takes, read_poses
from nodes.files.hints import Hints
from nodes.files.tables.table import read_columns
from tests.support.mocap.motion import Take, assert_same_limbs, read, simulated, tracks, y_up
from tests.support.mocap.writers import joints_rows, write_joints, write_rows

TAKE = simulated(seconds=30)
ACTIONS = ["walk"] * 100 + [""] * 50 + ["pick high"] * 150


def german(text):
    return text.replace(",", ";").replace(".", ",")


def quoted_decimal_commas(text):
    return re.sub(r"(-?\d+)\.(\d+)", r'"\1,\2"', text)


def reversed_columns(text):
    return "".join(",".join(line.split(",")[::-1]) + "\n" for line in text.splitlines())


def header(change):
    return lambda text: change(text[: text.index("\n")]) + text[text.index("\n") :]


SAVED = {
    "semicolons and decimal commas": german,
    "quoted decimal commas": quoted_decimal_commas,
    "tabs": lambda text: text.replace(",", "\t"),
    "a byte-order mark": lambda text: "\ufeff" + text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "a title": lambda text: "Shift 7, bay 2; draft\n\n" + text,
    "Excel's sep line": lambda text: "sep=;\n" + german(text),
    "empty rows": lambda text: text.replace("\n", "\n\n,,\n"),
    "spaces after commas": lambda text: text.replace(",", ", "),
    "a delimiter at the end": lambda text: text.replace("\n", ",\n"),
    "columns in another order": reversed_columns,
    "capitals": header(str.upper),
    "all at once": lambda text: "\ufeffTitle\r\n" + german(text).replace("\n", "\r\n\r\n"),
}
JOINTS_SAVED = SAVED | {
    "time": header(lambda line: "Time (s)" + line[1:]),
    "seconds under frame": header(lambda line: "frame" + line[1:]),
    "other separators": header(lambda line: re.sub(r"_([xyz])\b", r".\1", line).replace("_", " ")),
    "a row of units": header(lambda line: line + "\ns" + ",m" * 45),
    "other columns": header(lambda line: line + ",bbox_x,bbox_y,visibility"),
    "positions": header(lambda line: re.sub(r"_([xyz])\b", r".Position.\1", line)),
    "channels": header(lambda line: re.sub(r"_([xyz])\b", r"_\1position", line)),
    "a comment mark": header(lambda line: "# " + line),
    "a clock": lambda text: re.sub(r"(?m)^(\d+)\.", lambda m: f"00:00:{int(m[1]):02}.", text),
    "quoted words": lambda text: re.sub(r"(?m),([a-z ]*)$", r',"\1"', text),
    "invisible characters": lambda text: text.replace("pick high", "\u200bpick high\xa0"),
    "the header again": lambda text: text + text[: text.index("\n")],
}


@pytest.fixture
def clean(tmp_path):
    return write_joints(tmp_path / "take.csv", TAKE, action=ACTIONS)


def resave(path, change):
    path.write_bytes(change(path.read_text("utf-8")).encode())
    return path


@pytest.mark.parametrize("way", JOINTS_SAVED)
def test_a_joints_file_reads_the_same_however_it_was_saved(clean, way):
    poses = read(resave(clean, JOINTS_SAVED[way]))
    assert_same_limbs(poses.xyz, TAKE.xyz)
    np.testing.assert_allclose(poses.t, TAKE.t)
    assert poses.action == ACTIONS


@pytest.mark.parametrize("way", SAVED)
def test_a_labels_file_reads_the_same_however_it_was_saved(tmp_path, way):
    spans = [["start", "end", "action"], [15.0, 22.5, "pick high"], [0.0, 10.0, "walk"]]
    labels = write_rows(tmp_path / "take.labels.csv", [*spans, [22.5, 30.0, "Pick High"]])
    resave(labels, SAVED[way])
    assert read(write_joints(tmp_path / "take.csv", TAKE)).action == ACTIONS


@pytest.mark.parametrize("way", SAVED)
def test_a_table_of_words_reads_the_same_however_it_was_saved(tmp_path, way):
    table = resave(write_rows(tmp_path / "a.csv", [["from", "to"], ["a b", "c"]]), SAVED[way])
    assert [cells for _, cells in read_columns(table, "from", "to")] == [["a b", "c"]]


@pytest.mark.parametrize("way", [str, german, reversed_columns, SAVED["spaces after commas"]])
def test_empty_cells_are_joints_not_seen_wherever_they_stand(tmp_path, way):
    xyz = TAKE.xyz.copy()
    xyz[3] = xyz[5, 4:6] = xyz[-1, -1] = np.nan
    poses = read(resave(write_joints(tmp_path / "take.csv", Take(TAKE.t, xyz)), way))
    assert_same_limbs(poses.xyz, xyz)


NAMES = ["山田\u3000花子", "Jean\xa0Luc", "👩\u200d🔧", "می\u200cرود", "n°\u202f2"]


@pytest.mark.parametrize("name", NAMES)
def test_wide_spaces_and_joiners_stay_in_names(tmp_path, name):
    take = write_joints(tmp_path / "take.csv", TAKE, person=[name] * 300, action=[name] * 300)
    assert set(read(take).person) == set(read(take).action) == {name}
    spans = [["start", "end", "action", "person"], [0, 30, f"{name}!", name]]
    write_rows(tmp_path / "take.labels.csv", spans)
    assert set(read(take).action) == {f"{name}!"}


def test_actions_that_look_alike_are_one(tmp_path):
    actions = ["pick\xa0high"] * 100 + ["Pick high"] * 100 + ["pick \u200bhigh"] * 100
    poses = read(write_joints(tmp_path / "take.csv", TAKE, action=actions))
    assert set(poses.action) == {"pick\xa0high"}


def test_another_encoding_is_refused_only_where_the_text_is_used(clean):
    text = clean.read_text()
    clean.write_text("Données\n" + text, "cp1252")
    assert read(clean).action == ACTIONS
    for old, new, place in (("walk", "marché", ":2"), ("left_", "Zoé:left_", "")):
        clean.write_text(text.replace(old, new), "cp1252")
        with pytest.raises(InputError, match=f"take.csv{place}: .*save it as UTF-8"):
            read(clean)


def test_columns_may_be_set_apart_by_spaces_alone(tmp_path):
    rows = joints_rows(TAKE.t, tracks(TAKE.xyz))
    np.savetxt(tmp_path / "take.txt", np.array(rows[1:], float), "%9.5f", header=" ".join(rows[0]))
    assert_same_limbs(read(tmp_path / "take.txt").xyz, TAKE.xyz)


def test_a_quoted_cell_may_run_over_lines_and_past_a_chunk(tmp_path):
    long = Take(np.arange(900) / 10, np.tile(TAKE.xyz, (3, 1, 1)))
    notes = ['"a\nb,\nc"' if 400 < row < 600 else "" for row in range(900)]
    take = write_joints(tmp_path / "take.csv", long, note=notes)
    np.testing.assert_allclose(read(take).t, long.t)
    with pytest.raises(InputError, match=f":{902 + 2 * 199}: .*'oops'"):
        read(resave(take, lambda text: text + "oops\n"))


def test_legs_that_no_name_gives_are_pointed_out(clean, caplog):
    read(resave(clean, header(lambda line: line.replace("ankle", "paw"))))
    assert "no name gives left_ankle, right_ankle" in caplog.text


def test_times_that_cannot_be_seconds_are_pointed_out(tmp_path, caplog):
    take = write_joints(tmp_path / "take.csv", Take(TAKE.t * 1000, TAKE.xyz))
    read(take)
    assert "frames are 100 s apart" in caplog.text
    np.testing.assert_allclose(read(resave(take, lambda text: "t_ms" + text[1:])).t, TAKE.t)


def test_frame_numbers_need_a_rate(tmp_path):
    take = write_joints(tmp_path / "take.csv", Take(TAKE.t * 10, TAKE.xyz))
    resave(take, lambda text: "Frame" + text[1:])
    with pytest.raises(InputError, match="--rate"):
        read(take)
    np.testing.assert_allclose(read(take, rate=10).t, TAKE.t)


def test_a_rate_replaces_the_times_of_everyone_in_a_frame(tmp_path):
    twice = Take(TAKE.t.repeat(2), TAKE.xyz.repeat(2, axis=0))
    take = write_joints(tmp_path / "take.csv", twice, person=["a", "b"] * len(TAKE.t))
    np.testing.assert_allclose(read(take, rate=20).t, twice.t / 2)


def test_time_that_runs_backwards_is_passed_on(tmp_path):
    take = write_joints(tmp_path / "take.csv", Take(TAKE.t % 7, TAKE.xyz))
    np.testing.assert_allclose(read(take).t, TAKE.t % 7, atol=1e-5)


def test_thousands_may_be_grouped(tmp_path):
    rows = joints_rows(TAKE.t, tracks(y_up(TAKE.xyz) * 1000))
    rows[1:] = [
        [f"{float(c):_.2f}".replace(".", ",").replace("_", ".") for c in r] for r in rows[1:]
    ]
    assert_same_limbs(read(write_rows(tmp_path / "take.csv", rows, ";")).xyz, TAKE.xyz)


def on_line(number, change):
    def changed(text):
        lines = text.split("\n")
        lines[number - 1] = ",".join(change(lines[number - 1].split(",")))
        return "\n".join(lines)

    return changed


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: "", ":1: the file is empty"),
        (lambda text: text[: text.index("\n")], ": the file holds no frames"),
        (lambda text: "name,age\nsomeone,3\n", ":1: no header found"),
        (lambda text: "x" * (1 << 21), ":1: a line holds under"),
        (on_line(290, lambda c: [*c[:4], "oops", *c[5:]]), ":290: column 'neck_x' holds 'oops'"),
        (on_line(9, lambda c: ["", *c[1:]]), ":9: column 't' .* needs a number"),
        (on_line(9, lambda c: ["1.7e12", *c[1:]]), ":9: column 't' .* call the column t_ms"),
        (on_line(9, lambda c: [*c, "1"]), ":9: 48 cells under a header of 47"),
        (on_line(9, lambda c: c[:9]), ":9: the row ends in the middle of a joint"),
        (on_line(9, lambda c: [*c[:-1], "a" * 129]), ":9: column 'action' .* at most 128"),
        (on_line(9, lambda c: [*c[:4], '"1,234"', *c[5:]]), ":9: .* mixes decimal points and"),
        (header(lambda line: line.replace("head_z", "other")), ":1: 'head' has no z column"),
        (header(lambda line: line.replace("head_z", "NECK_Z")), ":1: two columns are 'NECK_Z'"),
        (header(lambda line: "id" + line[1:]), ":1: there is no column t"),
        (
            header(lambda line: line.replace("wrist", "paw")),
            ":1: .*joints: left_wrist, right_wrist",
        ),
    ],
)
def test_a_fault_is_named_with_its_line(clean, change, message):
    with pytest.raises(InputError, match=f"take.csv{message}"):
        read(resave(clean, change))


def test_a_missing_file_or_another_encoding_is_refused(clean):
    with pytest.raises(InputError, match=r"absent\.csv: No such file"):
        read(clean.with_name("absent.csv"))
    clean.write_text(clean.read_text(), "utf-16")
    with pytest.raises(InputError, match="save it as UTF-8"):
        read(clean)


def test_an_unclear_up_axis_is_refused_until_it_is_given(tmp_path):
    tilted = TAKE.xyz @ [[1, 0, 0], [0, 0.707, 0.707], [0, -0.707, 0.707]]
    take = write_joints(tmp_path / "take.csv", Take(TAKE.t, tilted))
    with pytest.raises(InputError, match="--up"):
        read(take)
    assert_same_limbs(read(take, up="Z").xyz, tilted)


def test_given_axes_override_the_body(clean):
    poses = read(clean, up="y", units="centimetres", handedness="left")
    assert_same_limbs(poses.xyz, TAKE.xyz[..., [0, 2, 1]] / 100, within=1e-6)


def test_the_axes_are_found_after_a_long_empty_start(tmp_path):
    xyz = np.concatenate([np.zeros((900, 15, 3)), y_up(TAKE.xyz) * 100])
    poses = read(write_joints(tmp_path / "take.csv", Take(np.arange(len(xyz)) / 10, xyz)))
    assert np.isnan(poses.xyz[:900]).all()
    assert_same_limbs(poses.xyz[900:], TAKE.xyz)


def test_a_file_source_logs_its_axes_once(clean, caplog):
    caplog.set_level(logging.INFO)
    source = FileSource(name="take", path=clean, speed=None)
    source.check()
    assert sum(map(len, source.stream())) == len(TAKE.t)
    assert caplog.text.count("Z up (from the body), units m (from the body), right-handed") == 1


@pytest.mark.slow
def test_a_long_file_is_read_in_the_memory_of_a_short_one(clean):
    def peak():
        tracemalloc.start()
        rows = sum(map(len, read_poses(clean, Hints())))
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return rows, size

    resave(clean, lambda text: text * 6)
    short_rows, short = peak()
    resave(clean, lambda text: text * 5)
    long_rows, long = peak()
    assert long_rows == 5 * short_rows
    assert long < 1.1 * short


def test_a_folder_gives_its_recordings_and_nothing_else(clean):
    folder = clean.parent
    (folder / "day 2").mkdir()
    nested = folder / "day 2/b.BVH"
    nested.touch()
    labels = write_rows(folder / "take.labels.csv", [["start", "end", "action"]])
    write_rows(folder / "renames.csv", [["from", "to"], ["box", "carry"]])
    (folder / "take.mp4").touch()
    (folder / "bench.json").write_text('{"tilt": 30}')
    (folder / "._take.csv").write_bytes(clean.read_bytes())
    assert find_takes([folder]) == [nested, clean]
    assert find_takes([clean, labels]) == [clean]
    filmed = (folder / "take.mp4").rename(folder / "visit.mp4")
    assert find_takes([folder]) == [nested, clean, filmed]
    nested.unlink()
    with pytest.raises(InputError, match="holds no recording"):
        find_takes([nested.parent])
