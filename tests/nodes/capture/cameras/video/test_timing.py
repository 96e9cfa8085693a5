from functools import partial

import av
import numpy as np
import pytest

from edge.studies.pictures.footage import read_pictures
from nodes.capture.cameras.video.live import StreamClock
from nodes.capture.cameras.video.source import VideoSource
from nodes.files.hints import Hints
from tests.support.cameras import videos
from tests.support.cameras.videos import number_of, numbered, numbers, restamp, write_video

COUNT = 90
IMAGES = [numbered(n) for n in range(COUNT)]
INDEX = np.arange(COUNT)
EVEN = INDEX / 30
frames_of = partial(videos.frames_of, rotate=0)


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    path = write_video(tmp_path_factory.mktemp("clip") / "clip.mp4", IMAGES)
    with av.open(str(path)) as video:
        assert video.streams.video[0].codec_context.has_b_frames
    return path


def assert_times(path, expected, atol=0.002, **settings):
    frames = frames_of(path, **settings)
    assert numbers(frames) == list(range(len(expected)))
    np.testing.assert_allclose([frame.t for frame in frames], expected, atol=atol)
    assert (np.diff([frame.t for frame in frames]) > 0).all()


def joined(folder, suffix, starts, codec="libx264", options=({},) * 9):
    """Segments of equal length, end to end, each with a clock that begins at its own time."""
    data, length = b"", COUNT // len(starts)
    for n, start in enumerate(starts):
        part = write_video(folder / "part.mkv", IMAGES[n * length : (n + 1) * length], codec=codec)
        times = start + EVEN
        data += restamp(part, folder / f"{n}{suffix}", times, options=options[n]).read_bytes()
    (path := folder / f"joined{suffix}").write_bytes(data)
    return path


@pytest.mark.parametrize(
    ("suffix", "starts", "codec"),
    [
        (".ts", (1, 1), "libx264"),
        (".ts", (5000, 1), "libx264"),
        (".ts", (1, 2.3), "libx264"),  # they overlap by 0.2 s
        (".ts", (1, 3600), "libx264"),
        (".ts", (1, 20, 1), "libx265"),
        (".ts", (1,) * 9, "libx264"),
        (".mpg", (1, 1), "mpeg2video"),
        (".mkv", (1, 1), "libx264"),
    ],
)
def test_joined_segments_follow_each_other(tmp_path, caplog, suffix, starts, codec):
    path = joined(tmp_path, suffix, starts, codec)
    assert_times(path, EVEN)
    assert "its clock restarts or jumps at" in caplog.text
    assert "cut off" not in caplog.text


def test_joined_fragments_of_an_mp4_lose_no_frame(tmp_path):
    options = [{"movflags": "frag_keyframe+empty_moov+default_base_moof"}] * 2
    assert_times(joined(tmp_path, ".mp4", (0, 0), options=options), EVEN)


def test_frames_that_an_edit_list_cuts_stay_out(tmp_path, caplog, clip):
    frames = frames_of(restamp(clip, tmp_path / "a.mp4", EVEN - EVEN[7]))
    assert numbers(frames) == list(range(7, COUNT))
    np.testing.assert_allclose([frame.t for frame in frames], EVEN[:-7], atol=0.002)
    assert "warning" not in caplog.text.lower()


def test_a_clock_that_wraps_round_is_followed(tmp_path, clip):
    assert_times(restamp(clip, tmp_path / "a.ts", 2**33 / 90_000 - 1.5 + EVEN), EVEN)


def test_one_stray_stamp_moves_no_other_frame_far(tmp_path, clip):
    data = bytearray(restamp(clip, tmp_path / "a.ts", 1 + EVEN).read_bytes())
    headers = [at for at in range(len(data)) if data[at : at + 4] == b"\0\0\1\xe0"]
    data[headers[20] + 10] ^= 1  # a bit of its PTS that is worth 47 s
    (tmp_path / "a.ts").write_bytes(data)
    assert_times(tmp_path / "a.ts", EVEN, atol=0.11)


@pytest.mark.parametrize(
    ("suffix", "options"),
    [(".mp4", ({},) * 2), (".ts", ({}, {"mpegts_start_pid": "300", "mpegts_service_id": "2"}))],
)
def test_a_joined_part_that_ffmpeg_cannot_reach_is_not_lost_in_silence(
    tmp_path, caplog, suffix, options
):
    assert len(frames_of(joined(tmp_path, suffix, (0, 0), options=options))) == COUNT // 2
    assert "If files were joined end to end" in caplog.text


@pytest.mark.parametrize(
    ("name", "gap", "is_kept"),
    [("a.ts", 4, True), ("a.mp4", 60, True), ("a.mkv", 60, True), ("a.mkv", 5000, False)],
)
def test_a_pause_is_kept_and_a_jump_is_not(tmp_path, caplog, clip, name, gap, is_kept):
    times = EVEN + gap * (INDEX >= 40)
    assert_times(restamp(clip, tmp_path / name, times), times if is_kept else EVEN)
    assert ("a gap at 1.3 s" if is_kept else "jumps at 1.3 s") in caplog.text


STALLED = (INDEX > 20) & (INDEX < 50)
STALLS = {
    "catches up": np.where(STALLED, EVEN[20], EVEN),
    "stands still": np.cumsum(~STALLED) / 30 - 1 / 30,
    "stops for good": EVEN.clip(max=EVEN[29]),
    "never moves": np.zeros(COUNT),
    "counts whole seconds": np.floor(EVEN),
    "stamps pairs": EVEN[INDEX // 2 * 2],
    "stamps a burst late": np.where(STALLED, EVEN[49], EVEN),
}


@pytest.mark.parametrize(("name", "creep"), [("a.mkv", 0), ("a.mkv", 0.001), ("a.mp4", 2 / 90_000)])
@pytest.mark.parametrize("stall", STALLS)
def test_frames_whose_times_stall_are_spread(tmp_path, caplog, clip, stall, name, creep):
    times = STALLS[stall].copy()
    for n in range(1, COUNT):
        times[n] = max(times[n], times[n - 1] + creep)
    options = {"video_track_timescale": "90000"} if name == "a.mp4" else {}
    assert_times(restamp(clip, tmp_path / name, times, options=options), EVEN, atol=0.04)
    assert "its times stall" in caplog.text


@pytest.mark.parametrize(
    "steps", [[1 / 240] * 89, [1 / 30] * 60 + [1 / 240] * 29, [0.9] * 60 + [1 / 60] * 29, [15] * 89]
)
def test_a_fast_a_slow_or_a_varying_rate_is_no_fault(tmp_path, caplog, clip, steps):
    times = np.cumsum([0, *steps])
    assert_times(restamp(clip, tmp_path / "a.ts", 1 + times), times)
    assert "warning" not in caplog.text.lower()


def tagged(path, tags, times=None, sound=False):
    def prepare(stream):
        stream.container.metadata.update(tags)
        if sound:
            track = stream.container.add_stream("aac", 8000, layout="mono")
            silence = av.AudioFrame.from_ndarray(np.zeros((1, 8000), np.float32), "fltp", "mono")
            silence.sample_rate = 8000
            stream.container.mux(track.encode(silence))

    options = {"movflags": "use_metadata_tags"}
    return write_video(path, IMAGES, times, prepare=prepare, options=options)


@pytest.mark.parametrize(
    ("filmed", "played", "sound", "real", "note"),
    [
        ("240.000000", 30, True, 240, "slow motion"),
        ("60", 30, False, 60, "slow motion"),
        ("2.0", 30, False, 2, "time-lapse"),
        ("30", 30, True, 30, ""),
        ("120", 125, True, 125, ""),
        ("30", 20, False, 20, "dim light"),
        ("60", 30, True, 30, "dim light"),
        ("0", 30, False, 30, ""),
        ("nan", 30, False, 30, ""),
    ],
)
def test_androids_tag_gives_the_real_times(tmp_path, caplog, filmed, played, sound, real, note):
    path = tagged(tmp_path / "a.mp4", {"com.android.capture.fps": filmed}, INDEX / played, sound)
    assert_times(path, INDEX / real, atol=0.02)
    assert note in caplog.text if note else "tagged" not in caplog.text
    assert_times(path, INDEX / 10, rate=10)


@pytest.mark.parametrize("name", ["C0001.MP4", "C0001M01.XML"])
def test_sonys_metadata_gives_the_real_times(tmp_path, name):
    path = write_video(tmp_path / "C0001.MP4", IMAGES)
    xml = b'<NonRealTimeMeta><VideoFrame captureFps="120p" formatFps="30p"/></NonRealTimeMeta>'
    with (tmp_path / name).open("ab") as file:
        file.write((len(xml) + 8).to_bytes(4, "big") + b"free" + xml)
    assert_times(path, INDEX / 120)


def test_an_iphones_time_lapse_asks_for_its_rate(tmp_path, caplog):
    frames_of(tagged(tmp_path / "a.mov", {"com.apple.photos.captureMode": "Time-lapse"}))
    assert "time-lapse of no stated rate" in caplog.text


@pytest.mark.parametrize("is_slow_motion", [False, True])
def test_the_expected_count_and_a_studys_pictures_have_the_same_times(tmp_path, is_slow_motion):
    if is_slow_motion:
        path, every = tagged(tmp_path / "a.mp4", {"com.android.capture.fps": "60"}), 6
    else:
        path, every = joined(tmp_path, ".ts", (5000, 1, 1)), 3
    source = VideoSource(name="a", path=path, speed=None, rotate=0).for_model(10)
    assert source.expected_frames() == len(list(source.stream())) == COUNT // every
    ticks = {1, COUNT // every - 2}
    pictures = read_pictures(path, "a", ticks, Hints(), blur=False)
    shown = {tick: number_of(np.asarray(picture)) for tick, picture in pictures.items()}
    assert shown == {tick: tick * every for tick in ticks}


def test_a_live_clock_that_creeps_gives_way_to_the_time_of_arrival():
    clock = StreamClock()
    times = [clock.time(7 + n / 90_000, came=100 + n / 30) for n in range(COUNT)]
    np.testing.assert_allclose(times, EVEN, atol=1e-6)
