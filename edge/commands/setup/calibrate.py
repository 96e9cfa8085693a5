"""`edge calibrate`: a camera's height and tilt, from the floor that it sees or points on it."""

import logging
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from edge.calibrate import from_depth, from_hand, from_points
from edge.options import option_errors
from engines.disk.atomic import replacing
from engines.errors import InputError
from nodes.capture.cameras.realsense import RealSenseSource
from nodes.capture.cameras.recordings import filmed
from nodes.capture.cameras.source import CameraSource
from nodes.capture.cameras.video.source import VideoSource
from nodes.files.camera_calibration import SUFFIX, as_stored, beside, checked
from nodes.files.hints import Hints

log = logging.getLogger(__name__)


def calibrate(
    recording: Annotated[
        Path | None,
        Argument(help="A video, .bag, .db3 or folder of images; by default, the RealSense."),
    ] = None,
    config: Annotated[Path | None, Option(help="Calibrate this config's camera.")] = None,
    source: Annotated[str | None, Option(help="Which, if the config has several.")] = None,
    station: Annotated[
        str | None,
        Option(metavar="NAME", help="Place this station's sensors, from someone who moves about."),
    ] = None,
    duration: Annotated[
        float, Option(metavar="S", help="For how long a station's live sensors are read.")
    ] = 30.0,
    point: Annotated[
        list[str] | None,
        Option(
            metavar="COLUMN,ROW=X,Y",
            help="For a video: a pixel, and its place on the floor in metres. Give four or more.",
        ),
    ] = None,
    height: Annotated[float | None, Option(help="Metres above the floor, as measured.")] = None,
    tilt: Annotated[
        float | None, Option(help="Degrees below the horizon. Alone, it is a rough hint.")
    ] = None,
    fov: Annotated[
        float | None, Option(help="For a video: the degrees that its longer side spans.")
    ] = None,
    rotate: Annotated[
        str | None,
        Option(metavar="0|90|180|270", help="Degrees clockwise that turn the picture upright."),
    ] = None,
    bin_name: Annotated[
        str | None, Option("--bin", metavar="NAME", help="Learn this bin from a hand held in it.")
    ] = None,
    size: Annotated[float, Option(help="The side of that bin, in metres.")] = 0.2,
    out: Annotated[Path | None, Option(help="The file to write.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print a JSON object.")] = False,
) -> None:
    """Fit the floor, and write the camera's height and tilt with a picture to check them by."""
    if config and rotate:
        raise InputError("with --config, give `rotate` as a key of the source")
    with option_errors("--{name} {value}"):
        hints = Hints.model_validate({"rotate": rotate})
    if station is not None:
        if not config or {recording, source, height, tilt, fov, bin_name} != {None} or point:
            raise InputError("--station takes --config, and may take --duration, --out and --json")
        from edge.calibrate.station import calibrate as calibrate_station  # SciPy is slow to load

        calibrate_station(config, station, duration, out, as_json)
        return
    if bin_name is not None:
        if point or height or fov or out or (config and (recording or tilt is not None)):
            raise InputError(
                "--bin takes --size, and either a recording with its --tilt or --config"
            )
        print(
            from_hand.calibrate(
                bin_name, size, recording, tilt, hints.rotate, config, source, as_json
            )
        )
        return
    if height is not None and tilt is None and not point:
        raise InputError("--height needs --tilt: give both, or neither to fit the floor")
    if point and tilt is not None:
        raise InputError("the points give the tilt: leave out --tilt")
    if recording and config:
        raise InputError("give a recording or --config, not both")
    flags = {"height": 1 if height is None else height, "tilt": tilt or 0, "fov": fov}
    stated, points = checked(flags, "the flags"), from_points.read(point or [])
    camera = _camera_of_config(config, source) if config else _camera_of_recording(recording, hints)
    own = camera.calibration or (beside(camera.path) if camera.path else None)
    out = out or own or Path(f"camera{SUFFIX}")
    if out.suffix.lower() != ".json" or out.name == "camera.json":
        raise InputError(f"{out}: choose a name that ends in {SUFFIX}")

    picture, measured = out.with_suffix(".png"), stated if height and not point else None
    try:
        if isinstance(camera, VideoSource):
            mounting = from_points.calibrate(camera, picture, measured, points, height, fov)
        elif point or fov:
            raise InputError("--point and --fov are for video: a depth camera measures the floor")
        else:
            mounting = from_depth.calibrate(camera, picture, measured, tilt)
        with replacing(out, private=False) as draft:
            draft.write_text(as_stored(mounting) + "\n", "utf-8")
    except OSError as error:
        raise InputError(f"{out}: {error.strerror}; choose another place with --out") from error
    log.info("wrote %s", out)
    if out != own:
        log.info("to use it, give that file as the source's 'calibration'")
    print(as_stored(mounting) if as_json else mounting.describe())


def _camera_of_recording(recording: Path | None, hints: Hints) -> CameraSource:
    if recording is None:
        return RealSenseSource(name="camera", rotate=hints.rotate)
    return filmed("camera", recording, hints, speed=None)


def _camera_of_config(config: Path, name: str | None) -> CameraSource:
    from edge.config import load_config

    sources = load_config(config).sources
    cameras = {s.name: s.camera for s in sources if isinstance(s.camera, CameraSource)}
    if name in cameras or (name is None and len(cameras) == 1):
        return cameras[name or next(iter(cameras))]
    cure = (
        f"give --source, one of {', '.join(cameras)}"
        if cameras
        else "add a 'video' or 'realsense' source"
    )
    raise InputError(f"{config} does not say which camera is meant: {cure}")
