"""Labels that cover several recordings, count frames, or come from VIA, Label Studio or an .eaf."""

import json
import os
from itertools import groupby

import numpy as np
import pytest
from PIL import Image

from edge.replay.prelabels import without_labels_file
from engines.errors import InputError
from nodes.capture.takes import find_takes
from nodes.capture.takes.labels import read_labels
from nodes.files.hints import Hints
from nodes.files.labels import contents
from tests.support import labels as tools
from tests.support.cameras.videos import numbered, write_video
from tests.support.labels import table
from tests.support.mocap.motion import Take, read, simulated
from tests.support.mocap.writers import write_joints

TAKE = simulated(seconds=6)
SPANS = [(0.0, 1.5, "walk"), (2.0, 4.5, "pick, high")]
TOLD = [("walk", 15), ("", 5), ("pick, high", 25), ("", 15)]
OTHER = [(0.0, 3.0, "sit"), (5.0, 6.0, "lie")]
BORIS = ["Observation id", "Source", "Media duration (s)", "Behavior", "Behavior type"]
BORIS += ["Start (s)", "Stop (s)"]


def flat(recordings):
    return [(file, *span) for file, spans in recordings.items() for span in spans]


def as_eaf(file):
    return file.replace(".mp4", ".eaf")


def elan_with_titles(recordings):
    return "".join(
        f'\n"#{as_eaf(file)}"\n"#file:///v/{as_eaf(file)}"\n"#file:///v/{file} -- offset: 0"\n'
        + table([["work", "", *span] for span in spans], delimiter="\t")
        for file, spans in recordings.items()
    )


FORMS = {
    "plain": lambda r: table([["Video name", "start", "end", "action"], *flat(r)]),
    "frames": lambda r: table(
        [["file", "start_frame", "end_frame", "label"]]
        + [[f"C:\\bay 2\\{f.upper()}", round(10 * a), round(10 * b), c] for f, a, b, c in flat(r)]
    ),
    "ELAN": lambda r: table(["work", "", *s, as_eaf(f), f"/v/{as_eaf(f)}"] for f, *s in flat(r)),
    "ELAN, a header": lambda r: table(
        [["File", "Begin Time - ss.msec", "End Time - ss.msec", "work"]]
        + [[as_eaf(file), *span] for file, *span in flat(r)]
    ),
    "ELAN, names in rows": elan_with_titles,
    "BORIS, by media": lambda r: table(
        [BORIS] + [[hash(f), f"player #1:E:/v/{f}", 6, c, "STATE", a, b] for f, a, b, c in flat(r)]
    ),
    "BORIS, by observation": lambda r: table(
        [["Observation id", "Behavior", "Status", "Time"]]
        + [[f[:-4], c, *e] for f, a, b, c in flat(r) for e in (("START", a), ("STOP", b))]
    ),
    "VIA, segments": tools.via_segments,
    "VIA, CSV": tools.via_csv,
    "VIA, project": lambda r: json.dumps(tools.via_project(r)),
    "Label Studio, JSON": lambda r: json.dumps(tools.label_studio_tasks(r)),
    "Label Studio, JSON-MIN": lambda r: json.dumps(tools.label_studio_records(r)),
    "Label Studio, CSV": tools.label_studio_csv,
}


def told(folder, text, take=TAKE, suffix=".labels.csv", name="take", **columns):
    """The runs of actions that a take gets from the labels."""
    folder.mkdir(exist_ok=True)
    (folder / (name + suffix)).write_text(text if isinstance(text, str) else json.dumps(text))
    actions = read(write_joints(folder / f"{name}.csv", take, **columns)).action
    return [(action, len(list(run))) for action, run in groupby(actions)]


def in_frames(*spans, header=("start_frame", "end_frame", "action")):
    return table([header, *spans])


@pytest.mark.parametrize("form", FORMS)
def test_only_this_recordings_labels_are_taken(tmp_path, caplog, form):
    text = FORMS[form]({"take2.mp4": OTHER, "take.mp4": SPANS, "retake.mp4": OTHER})
    assert told(tmp_path, text) == TOLD
    assert not caplog.text


@pytest.mark.parametrize("form", FORMS)
def test_a_file_of_other_recordings_is_refused(tmp_path, form):
    with pytest.raises(InputError, match=r"several \w+, and none is take\.csv: '"):
        told(tmp_path, FORMS[form]({"take2.mp4": OTHER, "retake.mp4": SPANS}))


@pytest.mark.parametrize("form", FORMS)
def test_a_lone_name_is_this_recording_and_is_doubted_if_it_is_another_files(
    tmp_path, caplog, form
):
    late = TAKE if form == "plain" else Take(TAKE.t + 5000, TAKE.xyz)
    assert told(tmp_path, FORMS[form]({"cam.mp4": SPANS}), late) == TOLD
    assert not caplog.text
    (tmp_path / "cam.mp4").touch()
    told(tmp_path, FORMS[form]({"cam.mp4": SPANS}))
    assert "were made on cam.mp4, and are taken for take.csv too" in caplog.text


def test_elans_durations_are_recognised_though_each_file_starts_again(tmp_path):
    rows = flat({"b.eaf": OTHER, "take.eaf": SPANS})
    assert told(tmp_path, table(["do", "", a, b - a, c, f] for f, a, b, c in rows)) == TOLD


def test_recordings_of_one_name_are_told_apart_by_folder_or_extension(tmp_path):
    text = FORMS["plain"]({"mon/take.mp4": OTHER, "tue/take.mp4": SPANS})
    assert told(tmp_path / "tue", text) == TOLD
    with pytest.raises(InputError, match=r"'mon/take.mp4', 'tue/take.mp4' could each be take"):
        told(tmp_path, text)
    assert told(tmp_path, FORMS["plain"]({"take.avi": OTHER, "take.csv": SPANS})) == TOLD
    assert told(tmp_path, FORMS["plain"]({"take.2": OTHER, "take": SPANS})) == TOLD


def test_a_column_of_doubtful_meaning_selects_only_if_it_names_recordings(tmp_path):
    header = ["clip", "start", "end", "action"]
    assert told(tmp_path, table([header, *flat({"b": OTHER, "take": SPANS})])) == TOLD
    assert told(tmp_path, table([header, [1, *SPANS[0]], [2, *SPANS[1]]]), name="1") == TOLD
    with pytest.raises(InputError, match="none is take"):
        told(tmp_path, table([header, *flat({"a.mp4": OTHER, "b.mp4": SPANS})]))


def test_another_recordings_faults_do_not_count_and_a_row_of_none_is_refused(tmp_path):
    assert told(tmp_path, FORMS["plain"]({"b": [("soon", 0, "x")], "take": SPANS})) == TOLD
    with pytest.raises(InputError, match=":4: this row names no recording"):
        told(tmp_path, FORMS["plain"]({"b": OTHER, "": OTHER, "take": SPANS}))


def test_boris_times_run_on_through_a_players_files(tmp_path):
    media = ["o", "player #1:a.mp4;take.mp4;c.mp4|player #2:d.mp4", "10.000;6.000;5.000|21.000"]
    events = [("sit", 0, 8), ("walk", 9, 11.5), ("pick, high", 12, 14.5), ("sit", 16, 20)]
    assert (
        told(tmp_path, table([BORIS, *([*media, c, "STATE", a, b] for c, a, b in events)])) == TOLD
    )
    old = [["Observation id", "Media file", *BORIS[3:]]]
    old += [["o", "a.mp4", "sit", "STATE", 0, 8], ["o", "take.mp4", "walk", "STATE", 10, 11]]
    with pytest.raises(InputError, match=r"does not say when take\.csv starts"):
        told(tmp_path, table(old))
    assert told(tmp_path, table(old), name="a") == [("sit", 60)]


def test_two_observations_of_one_video_are_refused_unless_one_has_its_name(tmp_path):
    def text(*names):
        rows = flat(dict(zip(names, (OTHER, SPANS), strict=True)))
        return table([BORIS, *([o, "take.mp4", 6, c, "STATE", a, b] for o, a, b, c in rows)])

    assert told(tmp_path, text("ann", "take")) == TOLD
    with pytest.raises(InputError, match="observations 'ann', 'bob' all label take"):
        told(tmp_path, text("ann", "bob"))


@pytest.mark.parametrize(
    "text",
    [
        in_frames((0, 15, "a"), (15, 40, "b")),
        in_frames((0, 14, "a"), (15, 39, "b")),
        in_frames((1, 15, "a"), (16, 40, "b")),
        in_frames((1, 16, "a"), (16, 41, "b"), header=["Start (frame)", "Stop (frame)", "Label"]),
        in_frames(
            (0, 45, "a", 30),
            (45, 120, "b", 30),
            header=["frame_start", "frame_end", "action", "fps"],
        ),
        "start_frame,end_frame,start,end,action\n0,45,0,1.5,a\n45,120,1.5,4,b",
    ],
)
def test_frames_count_from_0_or_1_with_or_without_their_end(tmp_path, text):
    assert told(tmp_path, text) == [("a", 15), ("b", 25), ("", 20)]


def test_a_lone_span_ends_as_its_heading_says(tmp_path):
    assert told(tmp_path, "start_frame,end_frame,action\n0,9,a")[0] == ("a", 9)
    assert told(tmp_path, "first_frame,last_frame,action\n0,9,a")[0] == ("a", 10)
    assert told(tmp_path, "start_frame,end_frame,action\n0,59,a") == [("a", 60)]


def test_frames_are_the_takes_own_however_it_times_or_numbers_them(tmp_path):
    expected = [("a", 20), ("b", 21), ("", 19)]
    uneven = Take(np.cumsum(np.r_[0, np.linspace(0.08, 0.12, 59)]).round(3), TAKE.xyz)
    assert told(tmp_path, in_frames((0, 20, "a"), (20, 41, "b")), uneven) == expected
    text = in_frames((500, 520, "a"), (520, 541, "b"))
    assert told(tmp_path, text, frame=list(map(str, range(500, 560)))) == expected


def test_frames_of_a_take_with_a_gap_are_refused_unless_their_end_settles_it(tmp_path):
    gapped = Take(TAKE.t + 2 * (np.arange(60) >= 20), TAKE.xyz)
    assert told(tmp_path, in_frames((0, 30, "a"), (30, 60, "b")), gapped) == [("a", 30), ("b", 30)]
    assert told(tmp_path, in_frames((0, 50, "a"), (50, 80, "b")), gapped) == [("a", 30), ("b", 30)]
    with pytest.raises(InputError, match=r"its rows or its video's frames, which are up to 2\.0 s"):
        told(tmp_path, in_frames((0, 30, "a"), (30, 50, "b")), gapped)


@pytest.mark.parametrize(
    ("name", "times", "rate", "start"),
    [
        ("clip.mp4", None, None, 1.0),
        ("clip.mp4", None, 60, 0.5),
        ("clip.h264", None, 15, 2.0),
        ("clip.mkv", np.r_[np.arange(30) / 20, 1.5 + np.arange(30) / 50], None, 1.5),
    ],
)
def test_frames_of_a_video_are_its_own_and_not_the_sampled_ones(tmp_path, name, times, rate, start):
    video = write_video(tmp_path / name, map(numbered, range(60)), times)
    (tmp_path / "clip.labels.csv").write_text(in_frames((0, 30, "a"), (30, 60, "b")))
    poses = read(write_joints(tmp_path / "sampled.csv", TAKE))[:21]
    (labelled,) = read_labels(video, Hints(rate=rate)).put_on([poses])
    assert labelled.action.index("b") == round(10 * start)


def test_frames_of_a_folder_of_images_follow_its_rate(tmp_path):
    (tmp_path / "clip").mkdir()
    for number in range(6):
        Image.fromarray(numbered(number)).save(tmp_path / f"clip/{number}.png")
    (tmp_path / "clip.labels.csv").write_text(in_frames((0, 2, "a"), (2, 6, "b")))
    poses = read(write_joints(tmp_path / "sampled.csv", TAKE))[:12]
    (labelled,) = read_labels(tmp_path / "clip", Hints(rate=5)).put_on([poses])
    assert labelled.action == ["a"] * 4 + ["b"] * 8


@pytest.mark.parametrize(
    "text",
    [
        tools.via_segments({"clip.mp4": [(0, 1, "a"), (1, 2, "b")]}),
        tools.label_studio_csv({"clip.mp4": [(0, 1, "a"), (1, 2, "b")]}, 30),
        tools.label_studio_csv({"clip.mp4": [(0, 1, "a"), (1, 2, "b")]}, 24, fps=24),
    ],
    ids=["seconds", "frames", "frames at a stated rate"],
)
def test_labels_made_in_a_player_follow_a_video_that_was_filmed_faster(tmp_path, text):
    video = write_video(tmp_path / "clip.mp4", map(numbered, range(60)))
    (tmp_path / "clip.labels.csv").write_text(text)
    poses = read(write_joints(tmp_path / "sampled.csv", TAKE))[:10]
    (labelled,) = read_labels(video, Hints(rate=60)).put_on([poses])
    assert labelled.action == ["a"] * 5 + ["b"] * 5


def test_label_studio_counts_at_the_rate_that_is_stated_or_that_fits(tmp_path, caplog):
    assert told(tmp_path, tools.label_studio_tasks({"take.mp4": SPANS}, 50, fps=50)) == TOLD
    assert told(tmp_path, tools.label_studio_csv({"take.mp4": SPANS}, 50, fps=50)) == TOLD
    whole = {"take.mp4": [(0, 2, "a"), (2, 6, "b")]}
    assert told(tmp_path, tools.label_studio_tasks(whole, 24)) == [("a", 20), ("b", 40)]
    with pytest.raises(InputError, match=r"frame 108, and the recording has 60 .* key `fps`"):
        told(tmp_path, tools.label_studio_tasks({"take.mp4": SPANS}, 24))
    fast = Take((TAKE.t / 3).round(3), TAKE.xyz)
    thirds = {"take.mp4": [(0, 1 / 3, "a"), (1 / 3, 2, "b")]}
    assert told(tmp_path, tools.label_studio_tasks(thirds, 30), fast) == [("a", 10), ("b", 50)]
    assert not caplog.text
    told(tmp_path, tools.label_studio_tasks(thirds, 24), fast)
    assert "at 24 they end just as it does" in caplog.text


def test_label_studio_counts_the_frames_of_the_video_beside_the_joints(tmp_path):
    write_video(tmp_path / "take.mp4", map(numbered, range(100)), rate=20)
    assert told(tmp_path, tools.label_studio_tasks({"take.mp4": SPANS}, 20)) == TOLD


def test_label_studio_renames_an_upload_and_gives_seconds_on_a_sound_track(tmp_path):
    tasks = tools.label_studio_tasks({"b.mp4": OTHER, "Bay_2_left.mp4": []})
    regions = [{"start": a, "end": b, "channel": 0, "labels": [c]} for a, b, c in SPANS]
    tasks[1]["annotations"] = [tools.label_studio_annotation(regions)]
    assert told(tmp_path, tasks, suffix=".labels.json", name="Bay 2 (left)") == TOLD


def test_of_several_annotations_in_label_studio_one_must_stand(tmp_path):
    (task,) = tools.label_studio_tasks({"take.mp4": SPANS})
    own, rival = task["annotations"][0], tools.timeline_regions(OTHER, 10)
    task["annotations"] = [tools.label_studio_annotation(rival, was_cancelled=True), own]
    assert told(tmp_path, task) == TOLD
    task["annotations"][0]["was_cancelled"] = False
    with pytest.raises(InputError, match=r"2 annotations label take\.csv, and they differ"):
        told(tmp_path, task)
    own["ground_truth"] = True
    assert told(tmp_path, task) == TOLD


@pytest.mark.parametrize("export", [tools.via_project, tools.label_studio_tasks])
def test_a_recording_that_nobody_has_labelled_gets_no_others_labels(tmp_path, caplog, export):
    assert told(tmp_path, export({"b.mp4": OTHER, "take.mp4": []})) == [("", 60)]
    assert "it has no span for this recording" in caplog.text


def test_of_vias_attributes_one_holds_the_actions_and_one_may_name_the_person(tmp_path):
    project = tools.via_project({"take.mp4": SPANS}, name="Step")
    project["attribute"]["3"] = {"aname": "Person"}
    for segment in project["metadata"].values():
        segment["av"] |= {"2": "left", "3": "b"}
    with pytest.raises(InputError, match="attributes 'Step', 'Object' all label spans"):
        told(tmp_path, project)
    project["attribute"]["1"]["aname"] = "action"
    assert told(tmp_path, project, person=["a"] * 10 + ["b"] * 50)[:2] == [("", 10), ("walk", 5)]


def test_vias_real_form(data, caplog):
    poses = read(data / "faults/via.csv")
    assert poses.action == ["walk" if t < 4 - 1e-6 else "" for t in poses.t]
    assert not caplog.text


def dependent_tier(name, parent, *pairs):
    annotations = "".join(
        f'<ANNOTATION><REF_ANNOTATION ANNOTATION_ID="r{index}" ANNOTATION_REF="{parent}{number}">'
        f"<ANNOTATION_VALUE>{value}</ANNOTATION_VALUE></REF_ANNOTATION></ANNOTATION>"
        for index, (number, value) in enumerate(pairs)
    )
    return f'<TIER TIER_ID="{name}" PARENT_REF="{parent}">{annotations}</TIER>'


SYNCED = """<MEDIA_DESCRIPTOR MEDIA_URL="file:///v/left.mp4" TIME_ORIGIN="700"/>
<MEDIA_DESCRIPTOR MEDIA_URL="file:///v/take.mp4" TIME_ORIGIN="2000"/>"""
THIRDS = [("a", 10), ("b", 10), ("c", 10), ("", 30)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (tools.eaf({"default": [], "work": SPANS}), TOLD),
        (tools.eaf({"notes": OTHER, "Action": SPANS}), TOLD),
        (tools.eaf({"work": SPANS}, more=dependent_tier("hand", "work", (1, "left"))), TOLD),
        (tools.eaf({"w": [(0, 1, "a")]}, SYNCED), [("", 20), ("a", 10), ("", 30)]),
        (tools.eaf({"w": [(0, None, "a"), (None, None, "b"), (None, 3, "c")]}), THIRDS),
        (
            tools.eaf({"w": [(0, 3, "")]}, more=dependent_tier("s", "w", *((0, v) for v in "abc"))),
            THIRDS,
        ),
    ],
    ids=["one tier", "named", "dependent", "offset", "unaligned", "subdivided"],
)
def test_an_eaf_beside_a_take_is_read(tmp_path, caplog, text, expected):
    assert told(tmp_path, text, Take(TAKE.t + 5000, TAKE.xyz), ".eaf") == expected
    assert not caplog.text


def test_an_export_wins_over_its_eaf_which_is_no_take_and_keeps_guesses_away(tmp_path, caplog):
    told(tmp_path, tools.eaf({"work": OTHER}), suffix=".eaf")
    with pytest.raises(InputError, match=r"take\.eaf is there already"):
        without_labels_file([tmp_path / "take.csv"])
    assert told(tmp_path, FORMS["Label Studio, JSON"]({"": SPANS}), suffix=".labels.json") == TOLD
    assert find_takes([tmp_path]) == find_takes(tmp_path.iterdir()) == [tmp_path / "take.csv"]
    assert not caplog.text
    os.utime(tmp_path / "take.labels.json", (0, 0))
    read(tmp_path / "take.csv")
    assert "take.eaf is newer" in caplog.text


EAF = tools.eaf({"work": SPANS})
WITH_ENTITY = EAF.replace("?>", '?><!DOCTYPE a [<!ENTITY e "walk">]>').replace(">walk<", ">&e;<")
TASKS = FORMS["Label Studio, JSON"]({"take.mp4": SPANS})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (WITH_ENTITY, "it has a DOCTYPE"),
        (EAF[:-40], "cut off or not an ELAN file"),
        (EAF.replace('REF1="ts2.0"', 'REF1="gone"'), "missing or wrong: 'gone'"),
        (EAF.replace('TIME_VALUE="1500"', 'TIME_VALUE="soon"'), "missing or wrong: .*'soon'"),
        ('<?xml version="1.0"?><annotations/>', "this XML is not an ELAN file"),
        (TASKS[:-9], "cut off or not JSON"),
        ("[{" + '"a":[{' * 100_000, "cut off or not JSON"),
        ('{"a": 1}', "neither a project of VIA 3 nor tasks from Label Studio"),
        (TASKS.replace('"end": 15', '"end": null'), r"not as Label Studio writes it \(.*end"),
        (TASKS.replace("ranges", "sequence"), "no annotation in it has a labelled span"),
        (TASKS.replace('"start": 21', '"start": 11'), "csv: 'pick, high' overlaps 'walk' from 1.0"),
        (TASKS.replace("walk", "w" * 200), "csv: the 'action' .* at most 128 characters"),
        (tools.via_csv({"a": SPANS}).replace("ATTRIBUTE", ""), "`# ATTRIBUTE` is missing"),
        (tools.via_segments({"a": SPANS}).replace("{", "", 1), ":3: column 'metadata' holds"),
        (tools.via_segments({"a": [(0, 1, "_DEFAULT")]}), "no temporal segment with a name"),
        (in_frames((0, 1.5, "a")), ":2: column 'end_frame' holds '1.5'; give a whole frame"),
        (in_frames((0, 9, "a"), (5, 20, "b")), ":3: 'b' overlaps 'a' of line 2 from 0.500"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_fault_is_named(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        told(tmp_path, text)


def test_a_document_past_the_limit_is_refused(tmp_path):
    with (tmp_path / "take.eaf").open("wb") as file:
        file.truncate(contents.MAX_DOCUMENT_BYTES + 1)
    with pytest.raises(InputError, match="the limit is 100 MB"):
        read_labels(tmp_path / "take.csv", Hints())
