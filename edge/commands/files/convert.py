"""`edge convert`: any readable recording as a joints file or a video."""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from math import isnan
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, TYPE_CHECKING, Annotated

from typer import Argument, Option

from calibration.poses import STANDARD, Poses
from edge.commands.flags.common import Fuse
from edge.commands.flags.hints import with_hints
from edge.commands.flags.postures import Grip, Load, Wrist, posture_option
from edge.options import option_errors
from engines.disk.atomic import replacing
from engines.errors import InputError
from engines.progress import with_progress
from engines.work.ergonomics.columns import ANGLE_COLUMNS, AngleColumns
from engines.work.ergonomics.settings import ErgonomicsSettings
from nodes.capture.cameras.recordings import filmed
from nodes.capture.cameras.video.source import VideoSource
from nodes.capture.takes import is_filmed, read_poses
from nodes.files.hints import Hints
from nodes.files.tables.rows import as_text
from nodes.offline import process
from nodes.source import Source
from nodes.storage.recordings.format import filmed_sources, is_recording
from nodes.storage.recordings.series import in_order, without_empty_files

if TYPE_CHECKING:
    from nodes.capture.sources.fused import FusedFiles

COLUMNS = ["t", "person", *(f"{joint}_{axis}" for joint in STANDARD for axis in "xyz"), "action"]

Angles = Annotated[bool, posture_option("--angles", help="Add joint angles, REBA and RULA.")]


@with_hints
def convert(
    inputs: Annotated[list[Path], Argument(metavar="IN…", help="Any recordings that edge reads.")],
    out: Annotated[Path, Argument(metavar="OUT", help="A joints file (.csv), or a video (.mp4).")],
    model: Annotated[
        str, Option(metavar="NAME|FOLDER", help="Whose actions are drawn over a video.")
    ] = "warehouse",
    source: Annotated[
        str | None, Option(metavar="NAME", help="Which of a recording's cameras to show.")
    ] = None,
    config: Annotated[
        Path | None, Option(metavar="FILE", help="Its bins in the picture are drawn in an .mp4.")
    ] = None,
    fuse: Fuse = False,
    angles: Angles = False,
    load: Load = None,
    grip: Grip = None,
    wrist: Wrist = None,
    *,
    hints: Hints,
) -> None:
    """Write recordings' joints as edge understands them: standard names, metres, Z up.

    An .mp4 shows the joints, hands, actions and items over a video's own picture. Where there is no
    picture it shows stick figures, to be labelled in a tool such as ELAN or BORIS.
    """
    if out.suffix.lower() not in (".csv", ".mp4", ""):
        raise InputError(f"{out}: end its name in .csv for joints, or in .mp4 for a video")
    video, scoring = out.suffix.lower() == ".mp4", None
    if angles and video:
        raise InputError(f"--angles adds columns, which {out} cannot hold: end its name in .csv")
    if config and not video:
        raise InputError(f"--config draws bins, which {out} cannot hold: end its name in .mp4")
    if angles:
        with option_errors("--{name} {value}"):
            scoring = ErgonomicsSettings.model_validate(
                {"load_kg": load, "grip": grip, "wrist": wrist}
            )
    elif (load, grip, wrist) != (None, None, None):
        raise InputError("--load, --grip and --wrist change only the scores: add --angles")
    try:
        _check_not_an_input(out, inputs)
        if all(map(is_recording, inputs := without_empty_files(inputs))) and not fuse:
            inputs = list(in_order(inputs))
        with replacing(out) as draft:
            if video:
                _write_video(inputs, hints, fuse, model, source, config, draft)
            else:
                _write_joints(_read(inputs, hints, fuse, labels=True), draft, scoring)
    except OSError as error:
        raise InputError(f"{out}: {error.strerror}; choose another place") from error


def _check_not_an_input(out: Path, inputs: Sequence[Path]) -> None:
    if not out.is_file():
        return
    if any(path.exists() and out.samefile(path) for path in inputs):
        raise InputError(f"{out}: this would overwrite the recording; choose another name")
    if len(inputs) > 1 and {path.suffix for path in inputs} == {out.suffix}:
        with out.open("rb") as file:
            if not file.readline(4096).startswith(",".join(COLUMNS[:-1]).encode()):
                raise InputError(
                    f"{out} would be overwritten, and may be one of the inputs, as after *.csv: "
                    "end the command with a new name, or delete that file first"
                )


def _read(inputs: Sequence[Path], hints: Hints, fuse: bool, labels: bool) -> Iterator[Poses]:
    """Read the files in turn. Among several that are no .mcap series, a person is STEM/PERSON."""
    if fuse:
        return _fused(inputs, hints).poses()
    takes = [read_poses(path, hints, labels=labels) for path in inputs]
    if len(inputs) == 1 or all(map(is_recording, inputs)):
        return chain.from_iterable(takes)
    stems = [path.absolute().stem for path in inputs]
    stem, count = Counter(stems).most_common(1)[0]
    if count > 1:
        raise InputError(f"{count} files are called {stem!r}, which would mix their people up")
    return (
        replace(poses, person=[f"{stem}/{person}" for person in poses.person])
        for stem, take in zip(stems, takes, strict=True)
        for poses in take
    )


def _write_video(
    inputs: Sequence[Path],
    hints: Hints,
    fuse: bool,
    model: str,
    camera: str | None,
    config: Path | None,
    out: Path,
) -> None:
    from edge.replay.plan import plan_replay
    from edge.view.video.cameras import CameraOverlays
    from edge.view.video.footage import annotate_recording, annotate_video, write_footage
    from edge.view.video.stick_video import write_video
    from engines.dest.model import Model

    films = [_film(path, hints) for path in inputs if not fuse and is_filmed(path)]
    is_recorded = not fuse and all(map(is_recording, inputs))
    cameras = filmed_sources(inputs) if is_recorded else []
    if (camera or len(cameras) > 1) and camera not in cameras:
        cure = f"give one of {', '.join(cameras)}" if cameras else "there are no recorded pictures"
        raise InputError(f"--source: {cure}")
    site = None
    if config:  # it is read as a replay reads it
        chosen = None if is_recorded else model
        site = plan_replay(inputs, hints, model=chosen, config=config, fuse=fuse).site
    if video := next((each for each in films if isinstance(each, VideoSource)), None):
        if len(inputs) > 1:
            raise InputError("an .mp4 shows one video: convert each by itself")
        return write_footage(annotate_video(video, Model.open(model), site), out)
    if cameras:
        return write_footage(annotate_recording(inputs, camera or cameras[0], site), out)
    overlays = CameraOverlays(site)
    if fuse or (films and len(inputs) == 1):
        source = _fused(inputs, hints) if fuse else films[0]
        outputs = with_progress(process([source], None), "finding people", source.expected_frames())
        chunks = overlays.passing(outputs)
    else:
        chunks = _read(inputs, hints, fuse, labels=False)
        overlays.add_recordings(inputs if is_recorded else ())
    return write_video(chunks, overlays, inputs[0], out)


def _film(path: Path, hints: Hints) -> Source:
    return filmed("camera", path, hints, None).model_copy(update={"name": path.absolute().stem})


def _fused(inputs: Sequence[Path], hints: Hints) -> "FusedFiles":
    from nodes.capture.sources.fused import FusedFiles  # SciPy is slow to load

    return FusedFiles.of(inputs, hints)


def _write_joints(chunks: Iterable[Poses], out: Path, scoring: ErgonomicsSettings | None) -> None:
    # Whether `person` and `action` are needed is known only at the end.
    with TemporaryFile("w+", encoding="utf-8", newline="") as draft:
        several, labelled = _write_every_column(chunks, draft, scoring)
        draft.seek(0)
        with out.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file, lineterminator="\n").writerows(
                [t, *[person] * several, *xyz, *[action] * labelled]
                for t, person, *xyz, action in csv.reader(draft)
            )


def _write_every_column(
    chunks: Iterable[Poses], file: IO[str], scoring: ErgonomicsSettings | None
) -> tuple[bool, bool]:
    """Write the rows, and return whether there were several people and whether any labels."""
    writer = csv.writer(file)
    writer.writerow([*COLUMNS[:-1], *(ANGLE_COLUMNS if scoring else ()), COLUMNS[-1]])
    people: set[str] = set()
    labelled, angles = False, AngleColumns(scoring) if scoring else None
    for poses in chunks:
        people.update(poses.person if len(people) < 2 else ())
        labelled |= poses.action is not None
        xyz = poses.xyz[:, : len(STANDARD)].reshape(len(poses), 3 * len(STANDARD))
        actions = poses.action or [""] * len(poses)
        added = angles.cells(poses) if angles else [[]] * len(poses)
        rows = zip(poses.t.tolist(), poses.person, xyz.tolist(), added, actions, strict=True)
        for t, person, values, more, action in rows:
            cells = ("" if isnan(value) else f"{value:.5f}" for value in values)
            writer.writerow([round(t, 9), as_text(person), *cells, *more, as_text(action)])
    return len(people) > 1, labelled
