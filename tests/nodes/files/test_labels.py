from itertools import combinations, groupby

import pytest

from engines.errors import InputError
from nodes.capture.takes import read_poses
from nodes.files.hints import Hints
from nodes.files.labels.reader import read_spans
from tests.support.mocap.motion import Take, read, simulated
from tests.support.mocap.writers import write_joints, write_rows

TAKE = simulated(seconds=6)
TWO = Take(TAKE.t.repeat(2), TAKE.xyz.repeat(2, axis=0))
TOLD = [("walk", 15), ("", 5), ("pick, high", 25), ("", 15)]  # actions and their frames

BORIS = "Observation id,Observation date,Start time,Stop time,Subject,Behavior,Behavior type"
EXPORTS = {
    "a clock's readings": 'start,end,action\n0:00,0:01.5,walk\n0:00:02,0:00:04.5,"pick, high"',
    "BORIS, aggregated": f"""{BORIS},Start (s),Stop (s),Duration (s),Comment start
bay 2,2026-01-05 09:00:00,early,late,No focal subject,walk,STATE,0.000,1.500,1.500,"two
lines"
bay 2,2026-01-05 09:00:00,early,late,No focal subject,drop,POINT,1.000,1.000,NA,
bay 2,2026-01-05 09:00:00,early,late,packer,"pick, high",STATE,2.000,4.500,2.500,
""",
    "BORIS 7, tabular": """Observation id\tbay 2\t\t\t
\t\t\t\t
Time offset (s)\t0.0\t\t\t
Time\tTotal length\tSubject\tBehavior\tStatus
0.000\t6.000\t\twalk\tSTART
1.500\t6.000\t\twalk\tSTOP
2.000\t6.000\t\tpick, high\tSTART
4.500\t6.000\t\tpick, high\tSTOP
""",
    "BORIS 8, tabular": """Observation id,Time offset (s),Subject,Behavior,Behavior type,Time
bay 2,0,packer,walk,START,0.000
bay 2,0,packer,drop,POINT,1.000
bay 2,0,packer,walk,STOP,1.500
bay 2,0,packer,"pick, high",START,2.000
bay 2,0,packer,"pick, high",STOP,4.500
""",
    "ELAN": """"#file:///take.mp4 -- offset: 0"
"default","",00:00:00.000,0.0,00:00:01.500,1.5,00:00:01.500,1.5,"walk"
"default","",00:00:02.000,2.0,00:00:04.500,4.5,00:00:02.500,2.5,"pick, high"
""",
    "ELAN, tabs and seconds": "work\tpacker\t0.0\t1.5\twalk\nwork\tpacker\t2.0\t4.5\tpick, high\n",
    "ELAN, with a tier of notes": """notes,,0.0,0,6.0,6000,good take
Action,,0.0,0,1.5,1500,walk
Action,,2.0,2000,4.5,4500,"pick, high"
""",
    "ELAN, a column for each tier": """\
"Begin Time - hh:mm:ss.ms","End Time - hh:mm:ss.ms","Duration - hh:mm:ss.ms","default","work"
00:00:00.000,00:00:01.500,00:00:01.500,,"walk"
00:00:02.000,00:00:04.500,00:00:02.500,,"pick, high"
""",
    "ELAN, milliseconds": """Begin Time - msec;End Time - msec;action;notes;File;File Path
0;1500;walk;;a.eaf;/a.eaf
0;6000;;good take;a.eaf;/a.eaf
2000;4500;pick, high;;a.eaf;/a.eaf
""",
    "ELAN, with a title": """Bay 2,,,,
,,,,
action,,0.0E+00,1.5,walk
Action,,2.0,4.5,"pick, high"
""",
    "ELAN, durations": """Begin Time - ss.msec,Duration - ss.msec,work
0.0,1.5,walk
2.0,2.5,"pick, high"
""",
    "ELAN, a tier below the person's": """A\tA\t0.0\t1.5\twalk
A\tA\t2.0\t4.5\tpick, high
hand@A\tA\t2.0\t4.5\tleft
""",
    "ELAN, a person's tier of actions": """A\t\t0.0\t6.0\tfirst pass
action@A\t\t0.0\t1.5\twalk
action@A\t\t2.0\t4.5\tpick, high
""",
    "BORIS 8, with an offset": """Time offset (s),Behavior,Behavior type,Start (s),Stop (s)
-0.700,walk,STATE,-0.700,0.800
-0.700,"pick, high",STATE,1.300,3.800
""",
    "BORIS 7, with an offset": """Time offset (s);3600,1;

Time;Behavior;Status
3600,1;walk;START
3601,6;walk;STOP
3602,1;pick, high;START
3604,6;pick, high;STOP
""",
}


def labelled(folder, text, take=TAKE, suffix=".csv", **columns):
    (folder / f"take.labels{suffix}").write_text(text, "utf-8")
    return read(write_joints(folder / "take.csv", take, **columns)).action


def told(actions):
    return [(action, len(list(run))) for action, run in groupby(actions)]


@pytest.mark.parametrize("export", EXPORTS)
def test_each_export_gives_the_same_labels(tmp_path, export):
    assert told(labelled(tmp_path, EXPORTS[export])) == TOLD


@pytest.mark.parametrize("export", [name for name in EXPORTS if name.startswith(("BORIS", "ELAN"))])
def test_labels_made_on_a_video_follow_a_take_that_starts_late(tmp_path, export):
    late = Take(TAKE.t + 5000, TAKE.xyz)
    assert told(labelled(tmp_path, EXPORTS[export], late, ".txt")) == TOLD


def test_our_own_labels_are_on_the_takes_timeline_and_a_miss_is_pointed_out(tmp_path, caplog):
    late = Take(TAKE.t + 5000, TAKE.xyz)
    assert told(labelled(tmp_path, "start,end,action\n5000,5001,a", late)) == [("a", 10), ("", 50)]
    assert not any(labelled(tmp_path, "start,end,action\n0,1,a", late))
    assert caplog.text.count("labels no frame") == 1


def test_labels_follow_their_person_and_name_one_who_is_absent(tmp_path, caplog):
    text = "start,end,action,person\n0,0.2,walk,1.0\n0,9,sit,c\n0.1,0.3,bend,b\n0.3,1,rest,"
    actions = labelled(tmp_path, text, TWO, person=["1", "b"] * 60)
    assert actions[:8] == ["walk", "", "walk", "bend", "", "bend", "rest", "rest"]
    assert "has no person 'c', but '1', 'b'" in caplog.text


def test_a_person_may_be_typed_with_another_kind_of_space(tmp_path):
    text = "start,end,action,person\n0,9,walk,bay 2"
    assert labelled(tmp_path, text, TWO, person=["bay\xa02", "b"] * 60) == ["walk", ""] * 60


def test_elan_tiers_are_people_and_an_annotation_may_be_a_number(tmp_path):
    text = "a,,0.0,0.1,7\nleft side,b,0.1,0.2,8\n"
    assert labelled(tmp_path, text, TWO, person=["a", "b"] * 60)[:4] == ["7", "", "", "8"]


def test_what_is_left_out_or_overruled_is_said(tmp_path, caplog):
    assert told(labelled(tmp_path, EXPORTS["BORIS, aggregated"], action=["sit"] * 60)) == TOLD
    assert "1 labels have no length" in caplog.text
    assert "takes the place of the recording's own actions" in caplog.text


def test_a_slight_overlap_goes_to_the_later_span_and_one_action_may_overlap_itself(tmp_path):
    text = "start,end,action\n0,1.05,a\n1,3,b\n2,2.5,B\n2.8,6,b\n0,6,"
    assert told(labelled(tmp_path, text)) == [("a", 10), ("b", 50)]


def test_every_overlap_is_reported_with_its_lines(tmp_path):
    with pytest.raises(InputError) as fault:
        labelled(tmp_path, "start,end,action\n0,5,walk\n4,6,carry\n1,1.05,pick")
    first, second, cure = str(fault.value).splitlines()
    assert first.endswith("labels.csv:4: 'pick' overlaps 'walk' of line 2 from 1.000 to 1.050 s")
    assert second.endswith("labels.csv:3: 'carry' overlaps 'walk' of line 2 from 4.000 to 5.000 s")
    assert "shorten" in cure


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("start,end,action\n7,6,bend", ":2: this span ends before it starts"),
        ("start,end,action\n1,soon,bend", ":2: column 'end' holds 'soon'"),
        ("start,duration,action\n1.0,2.0,bend", ":1: no header found"),
        ("Time,Behavior,Status\n1,bend,START", ":2: 'bend' starts and never stops"),
        ("Time,Behavior,Status\n1,bend,STOP", ":2: .*'bend' must START and STOP in turn"),
        (EXPORTS["BORIS 8, tabular"].replace("bay 2", "bay 1", 1), ": .*several observations"),
        (EXPORTS["ELAN, milliseconds"].replace("a.eaf", "b.eaf", 1), ": .*several files"),
        ("a,,0.0,1.5,walk,a.eaf\na,,2.0,3.0,walk,b.eaf", ": .*several files"),
        ("do,A,0.0,1.5,pick\nhand,A,0.0,1.5,left", ":\\d: the tiers .* call the tier of actions"),
        ("do,,0.0,1.5,a\ndo,,1.5,3.0,b\ndo,,3.0,2.5,c\ndo,,4.0,5.0,a", ":3: .* ends before"),
        ("do,,soon,1.5,a\ndo,,1.5,3.0,b\ndo,,3.0,4.5,c", ":1: column 'Begin Time.* holds 'soon'"),
        (EXPORTS["BORIS 8, with an offset"].replace("\n-0.700", "\n", 1), ":2: column 'Time offs"),
        ("0,450,walk\n450,900,bend", ":1: no header found"),
        ("work,,0,2,walk\nwork,,2,5,bend", ":1: no header found"),
    ],
)
def test_a_fault_is_named(tmp_path, text, message):
    with pytest.raises(InputError, match=f"take.labels.csv{message}"):
        labelled(tmp_path, text)


def spans_of(folder, rows):
    spans, _ = read_spans(write_rows(folder / "take.labels.csv", rows, "\t"), folder / "take.csv")
    return [span[:3] for span in spans]


@pytest.mark.parametrize(
    ("heading", "cells"),
    [
        (["Modifier #1", "Modifier #2"], [["", ""], ["high", "None"], ["low", "left"]]),
        (["Modifier 1", "Modifier 2"], [["None", ""], ["high", ""], ["low", "left"]]),
        (["Modifiers"], [[""], ["high|None"], ["low|left"]]),
    ],
)
def test_boris_modifiers_are_part_of_the_action(tmp_path, heading, cells):
    expected = [(0, 1, "pick"), (1, 2, "pick_high"), (2, 3, "pick_low_left")]
    rows = [["pick", *own, "STATE", t, t + 1] for t, own in enumerate(cells)]
    header = ["Behavior", *heading, "Behavior type"]
    assert spans_of(tmp_path, [[*header, "Start (s)", "Stop (s)"], *rows]) == expected
    edges = (("START", 0), ("STOP", 1))
    rows = [["pick", *own, kind, t + end] for t, own in enumerate(cells) for kind, end in edges]
    assert spans_of(tmp_path, [[*header, "Time"], *rows]) == expected


ELAN_TIMES = {
    "hh:mm:ss.ms": lambda ms: f"00:{ms // 60000:02}:{ms % 60000 / 1000:06.3f}",
    "ss.msec": lambda ms: ms / 1000,
    "msec": lambda ms: ms,
    "PAL": lambda ms: f"00:{ms // 60000:02}:{ms // 1000 % 60:02}:{ms % 1000 // 40:02}",
}
CODED = [(0, 1000, "1"), (1000, 3400, "2"), (3400, 61200, "30"), (61200, 65200, "4")]


@pytest.mark.parametrize(
    "formats", [each for n in range(1, 5) for each in combinations(ELAN_TIMES, n)], ids=" ".join
)
def test_elan_in_any_choice_of_columns_and_with_numbers_for_names(tmp_path, formats):
    expected = [(start / 1000, end / 1000, code) for start, end, code in CODED]
    for edges in (("Begin Time", "End Time"), ("Begin Time", "End Time", "Duration")):
        times = [
            [ELAN_TIMES[f](ms) for ms in (start, end, end - start)[: len(edges)] for f in formats]
            for start, end, _ in CODED
        ]
        rows = [[*own, code] for own, (*_, code) in zip(times, CODED, strict=True)]
        header = [f"{edge} - {name}" for edge in edges for name in formats]
        assert spans_of(tmp_path, [[*header, "work"], *rows]) == expected
        for before in (["work"], ["work", ""], ["work", "1"]):
            for after in ([], ["a.eaf", "/takes/a.eaf"], ["what the code means"]):
                assert spans_of(tmp_path, [[*before, *row, *after] for row in rows]) == expected


def test_elan_with_durations_for_ends_and_no_header(tmp_path):
    rows = [["work", "", start / 1000, (end - start) / 1000, code] for start, end, code in CODED]
    assert spans_of(tmp_path, rows) == [(s / 1000, e / 1000, code) for s, e, code in CODED]


@pytest.mark.parametrize(
    ("standard", "code", "seconds"),
    [
        ("PAL", "00:01:00:20", 60.8),
        ("PAL-50fps", "00:01:00:40", 60.8),
        ("NTSC", "00:01:00:27", 1825 / 29.97),  # a minute's first frame is number 2
        ("NTSC", "00:10:00:29", (17982 + 29) / 29.97),
    ],
)
def test_elan_time_codes(tmp_path, caplog, standard, code, seconds):
    row, expected = ["00:00:00:00", code, "walk"], [(0, pytest.approx(seconds), "walk")]
    header = [f"Begin Time - {standard}", f"End Time - {standard}", "work"]
    assert spans_of(tmp_path, [header, row]) == expected
    assert not caplog.text
    assert spans_of(tmp_path, [["work", "", *row]]) == expected
    assert (f"taken to be {standard}" in caplog.text) == (standard != "PAL-50fps")


@pytest.mark.parametrize(
    ("spans", "warning"),
    [
        ("0,15,a\n15,45,b\n45,60,c", "2 of its 3 labels lie past the end, at 5.900 s"),
        ("0,5900,a", "its labels run to 5900.000 s, past the end at 5.900 s"),
        ("-9,-3,a\n-3,3,b", "1 of its 2 labels lie before the start, at 0.000 s"),
        ("0,5.9,a\n5.9,6.5,b", None),
    ],
)
def test_labels_outside_the_recording_are_pointed_out(tmp_path, caplog, spans, warning):
    labelled(tmp_path, f"start,end,action\n{spans}")
    assert warning in caplog.text if warning else not caplog.text


def test_a_bad_labels_file_is_no_fault_where_labels_are_not_used(tmp_path):
    (tmp_path / "take.labels.csv").write_text("start,end,action\n7,6,bend")
    take = write_joints(tmp_path / "take.csv", TAKE)
    assert sum(map(len, read_poses(take, Hints(), labels=False))) == 60


WORK = ["stand", "reach_high", "pick_high", "place_high", "stand", "walk", "bend"]


@pytest.mark.parametrize(
    ("name", "actions"),
    [("boris-offset", WORK), ("elan-numeric", list("1234567")), ("elan-tiers", WORK)],
)
def test_labels_as_the_tools_export_them(data, caplog, name, actions):
    frames = [13, 13, 19, 18, 17, 23, 17]
    found = read(data / f"faults/{name}.csv").action
    assert told(found) == list(zip(actions, frames, strict=True))
    assert not caplog.text


def test_frame_numbers_for_times_are_pointed_out(data, caplog):
    read(data / "faults/frames-as-times.csv")
    assert "6 of its 7 labels lie past the end" in caplog.text


def test_two_labels_files_for_one_take_are_refused(tmp_path):
    write_rows(tmp_path / "take.labels.txt", [["start", "end", "action"]])
    with pytest.raises(InputError, match=r"both label take\.csv; keep one"):
        labelled(tmp_path, EXPORTS["ELAN"])
