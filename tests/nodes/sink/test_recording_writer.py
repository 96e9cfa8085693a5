"""What a sink records, and what a replay makes of that after the sink has died."""

from contextlib import closing

import numpy as np
import pytest

from calibration.poses import STANDARD, Poses
from engines.stages.packet import Packet
from nodes.capture.recorded import recorded_sources
from nodes.sink.recording_writer import RecordingWriter
from nodes.sink.work.backlog import Backlog
from nodes.source import Cue
from nodes.storage.journal import Journal, Retention
from nodes.storage.recordings.format import Header, ModelIdentity, read_entries
from nodes.storage.recordings.recorder import Record, Recorder
from nodes.storage.recordings.resumption import read_resumption
from tests.support.journals import back_up
from tests.support.people.shifts import record

MODEL = ModelIdentity(name="warehouse", folder="warehouse", sha256="")


@pytest.fixture
def run(tmp_path):
    def run(script, state="state", saved=None, by_station=False):
        """Frames 1 s apart: `.` brings nothing, `r` a record, and ` ` shows nobody.

        A commit is due after `!`, and `c` makes one. `b` backs the journal up.
        """
        header = Header(model=MODEL, sources={"bench": 4}, config={})
        settings, seconds = Record(path=tmp_path / "shift.mcap"), 0
        with (
            closing(Journal(tmp_path / state, Retention(), durable=False)) as journal,
            closing(Recorder(settings, header)) as recorder,
        ):
            writer = RecordingWriter(recorder, journal, pending := Backlog(journal, {}))
            writer.note_resumption(["bench"], {"bench": saved or {}}, by_station)
            for step in script:
                if step == "c":
                    writer.prepare_commit()
                    newest = list(settings.files().values())[-1]
                    assert len(list(read_entries(newest, quiet=True))) == seconds
                    writer.record_committed(pending.commit())
                elif step == "b":
                    back_up(tmp_path / state, tmp_path / "backup")
                else:
                    xyz = np.full((1, len(STANDARD), 3), np.nan if step == " " else 0, np.float32)
                    pending.add("bench", [record("reach", seconds)] * (step == "r"), {})
                    poses = Poses(np.array([float(seconds)]), ["a"], xyz)
                    writer.record(Packet("bench", 0, 1e9 + seconds, poses=poses))
                    seconds += 1
                    assert writer.is_commit_due == (step == "!")
        return list(settings.files().values())

    return run


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    monkeypatch.setattr("nodes.sink.recording_writer.MAX_DISK_WAIT_S", 60)


def played(files, repeats_deaths=True):
    (source,) = recorded_sources(files, None, repeats_deaths=repeats_deaths)
    return list(source.stream())


def frames(readings):
    return sum(len(reading) for reading in readings if isinstance(reading, Poses))


def test_a_replay_leaves_out_the_frames_whose_results_were_never_committed(run):
    run("..rc..r..")
    files = run("")
    assert (frames(played(files)), frames(played(files, repeats_deaths=False))) == (5, 8)


def test_a_backlog_is_committed_after_every_5_s_of_its_frames(run):
    assert frames(played(run("........r.....!c......."))) == 22


def test_nothing_is_left_out_for_a_journal_that_was_restored(run):
    run("rcb.rc.rc.")
    assert frames(played(run("", "backup"))) == 6


def test_someone_who_comes_into_an_empty_view_has_the_time_of_their_own_frame(run):
    readings = played(run("..." + " " * 20 + "..."))
    cues = [cue.unix - 1e9 for cue in readings if isinstance(cue, Cue) and not cue.kind]
    assert cues == [0, 23]


def test_by_station_keeps_an_earlier_runs_names_out_of_the_recording(run):
    marks = [{"t": 1, "key": "badge", "value": "Noor"}]
    saved = {"": {"origin": "live", "badge": "Noor", "waiting": {"pack": marks}}}
    saved["a"] = {"worker": "Noor"}
    named, nameless = run("", saved=saved)[0], run("", saved=saved, by_station=True)[1]
    assert read_resumption(named, "bench").saved == saved
    assert "Noor" not in read_resumption(nameless, "bench").to_json()
