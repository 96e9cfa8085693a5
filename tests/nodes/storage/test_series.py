import pytest
from mcap.writer import Writer

from nodes.storage.recordings.file_writer import RecordingFile
from nodes.storage.recordings.format import Header, ModelIdentity
from nodes.storage.recordings.recorder import Record, Recorder
from nodes.storage.recordings.series import in_order, without_empty_files


def header_of(series, **fields):
    model = ModelIdentity(name="m", folder="m", sha256="")
    return Header(model=model, sources={}, config={"record": {"path": f"/a/{series}"}}, **fields)


def write(path, series="shift.mcap", follows=None):
    RecordingFile(
        path, header_of(series, id=path.name, follows=follows.name if follows else "")
    ).finish()
    return path


def test_a_date_in_a_name_is_not_taken_for_a_files_number(tmp_path, caplog):
    days = {"0302": ["", ".0001", ".0002"], "0303": ["", ".0001"], "0309": [""]}
    paths = [
        write(tmp_path / f"shift.{day}{part}.mcap", f"shift.{day}.mcap")
        for day, parts in days.items()
        for part in parts
    ]
    assert list(in_order(paths[::-1])) == paths
    assert not caplog.records


def test_numbers_outgrow_four_digits_and_renamed_files_follow_their_headers(tmp_path, caplog):
    paths = [write(tmp_path / "shift.9999.mcap"), write(tmp_path / "shift.10000.mcap")]
    for name in ("z.mcap", "a.mcap"):
        paths.append(write(tmp_path / name, follows=paths[-1]))
    assert list(in_order(paths[::-1])) == paths
    assert not caplog.records


@pytest.mark.parametrize("continues", [True, False], ids=["within a run", "between runs"])
def test_a_missing_file_is_named_by_its_neighbours(tmp_path, caplog, continues):
    first, lost = write(tmp_path / "shift.mcap"), tmp_path / "shift.0001.mcap"
    last = write(tmp_path / "shift.0002.mcap", follows=lost if continues else None)
    in_order([first, last])
    assert f"missing between {first} and {last}" in caplog.text


def test_a_file_cut_anywhere_in_its_header_is_left_out_and_leaves_no_gap(tmp_path, caplog):
    good = [write(tmp_path / "shift.mcap"), write(tmp_path / "shift.0002.mcap")]
    whole, stub = good[0].read_bytes(), tmp_path / "shift.0001.mcap"
    for content in (bytes(4096), *(whole[:size] for size in range(whole.index(b'"config"')))):
        stub.write_bytes(content)
        assert list(in_order(without_empty_files([stub, *good]))) == good
    assert "missing" not in caplog.text


def test_what_is_no_recording_is_not_taken_for_an_empty_one(tmp_path):
    good, text, foreign = write(tmp_path / "a.mcap"), tmp_path / "b.mcap", tmp_path / "c.mcap"
    text.write_text("not ours")
    with foreign.open("wb") as file:
        (writer := Writer(file)).start()
        writer.finish()
    assert without_empty_files([good, text, foreign]) == [good, text, foreign]


def test_the_budget_spares_another_series_whose_name_looks_like_a_number(tmp_path):
    other, own = write(tmp_path / "shift.0302.mcap", "shift.0302.mcap"), tmp_path / "shift.mcap"
    write(own), write(tmp_path / "shift.0303.mcap")
    Recorder(Record(path=own, max_mb=0.01), header_of("shift.mcap")).close()
    assert (other.exists(), own.exists()) == (True, False)
