"""The flags that say what joints do not show of a posture."""

from functools import partial
from typing import Annotated

from typer import Option

from engines.work.ergonomics.settings import GRIPS

posture_option = partial(Option, rich_help_panel="Angles and posture scores")
Load = Annotated[float | None, posture_option(metavar="KG", help="What is held. Default: nothing.")]
Grip = Annotated[
    str | None, posture_option(metavar="QUALITY", help=f"{', '.join(GRIPS)}. Default: good.")
]
Wrist = Annotated[
    float | None, posture_option(metavar="DEGREES", help="How far the wrists are bent. Default: 0.")
]
