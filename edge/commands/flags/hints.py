"""The flags that say how to read a recording, which every command that reads one shares."""

from collections.abc import Callable
from functools import wraps
from inspect import Parameter, signature
from typing import Annotated, Any

from typer import Option

from edge.options import option_errors
from nodes.files.hints import Hints

PANEL = "Reading a recording (each is found from the file if left out)"
FLAGS = {
    "up": ("x|y|z|-x|-y|-z", "The axis that points up."),
    "units": ("m|cm|mm|in|ft", "The unit of length."),
    "handedness": ("right|left", "Left is mirrored space."),
    "rate": ("HZ", "Frames a second."),
    "layout": ("NAME|FILE", "Whose joint names these are."),
    "dimensions": ("2|3", "Whether these are 2D keypoints or 3D joints."),
    "image_size": ("WxH", "The pixels of the picture in which keypoints were found."),
    "rotate": ("0|90|180|270", "Degrees clockwise that turn the picture upright."),
    "finder": ("blazepose|ddskel", "What finds the joints in a camera's images."),
    "ddskel": ("FOLDER", "A DDSkel that was taught this site."),
    "tilt": ("DEGREES", "How far the sensor looks down."),
    "calibration": ("FILE", "A sensor's height and tilt, from `edge calibrate`."),
}


def with_hints(command: Callable[..., None]) -> Callable[..., None]:
    """Replace a command's parameter `hints` with a flag for each of FLAGS."""

    @wraps(command)
    def flagged(*positional: Any, **arguments: Any) -> None:
        with option_errors("--{name} {value}"):
            hints = Hints.model_validate({name: arguments.pop(name, None) for name in FLAGS})
        command(*positional, hints=hints, **arguments)

    own = signature(command, eval_str=True)
    parameters = [parameter for name, parameter in own.parameters.items() if name != "hints"]
    for name, (metavar, text) in FLAGS.items():
        spelling = "--" + name.replace("_", "-")
        flag = Option(spelling, metavar=metavar, help=text, rich_help_panel=PANEL)
        kind = Annotated[str | None, flag]
        parameters.append(Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=kind))
    flagged.__signature__ = own.replace(parameters=parameters)  # type: ignore[attr-defined]
    flagged.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return flagged
