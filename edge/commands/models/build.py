"""`edge build`."""

import logging
import pwd
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import numpy as np
from typer import Option

from calibration.camera import Intrinsics, Mounting
from edge.commands.flags.common import ModelName
from edge.config import load_config
from engines.ddskel.card import graph_in
from engines.dest.model import Model
from engines.disk.cache import cache_root
from engines.model_folder import is_ddskel, locate
from engines.pose.blazepose import model_files
from engines.pose.estimator import PoseEstimator
from engines.pose.frame import ColourLens, Frame
from engines.runtimes import open_runtime
from engines.runtimes.gpu.tensorrt_build import build_engine, why_no_fp32
from engines.runtimes.graph import takes_tensorrt
from engines.runtimes.scorer import Scorer
from engines.runtimes.selection import choose_runtime

log = logging.getLogger(__name__)

SERVICE_USER = "edge"  # as in deploy/systemd/edge.service


def build(
    config: Annotated[
        Path | None, Option(metavar="FILE", help="Prepare all that this config needs.")
    ] = None,
    model: ModelName = "warehouse",
    target: Annotated[
        str | None, Option(metavar="SM86", help="Build for this compute capability, with no GPU.")
    ] = None,
) -> None:
    """Fetch models and build TensorRT engines ahead of the first run, and print the engines."""
    if config:
        _prepare(config, target)
    elif is_ddskel(model):
        print(build_engine(graph_in(locate(model)), half=True, target=target))
    else:
        print(build_engine(Model.open(model).graph, target=target))
    log.info("a run finds all this in %s", cache_root())
    with suppress(KeyError):  # on a box that has no such user
        home = Path(pwd.getpwnam(SERVICE_USER).pw_dir)
        if not cache_root().is_relative_to(home):
            log.warning(
                "the service reads %s instead: to fill that, run this with `sudo -iu %s`",
                home / ".cache/edge", SERVICE_USER,
            )  # fmt: skip


def _prepare(config: Path, target: str | None) -> None:
    """Fetches, builds and compiles all that the config's pipeline will need."""
    settings = load_config(config)
    actions = Model.open(settings.model, config.parent)
    finders = dict.fromkeys(source.camera.choice for source in settings.sources if source.camera)
    graphs = dict.fromkeys(graph for finder in finders for graph in finder.graphs())
    if settings.record and settings.record.blurs_pictures:
        for finder in (finder for finder in finders if finder.name == "blazepose"):
            model_files.graph("faces", finder.blazepose_files)
    action_runtime = "tensorrt" if target else choose_runtime(settings.runtime, actions)[0]
    image_runtime = "tensorrt" if target else choose_runtime(settings.runtime)[0]
    if target and (why := why_no_fp32(target)):
        log.warning("the action model gets no engine: %s", why)
    elif action_runtime == "tensorrt":
        print(build_engine(actions.graph, target=target))
    for graph in graphs:
        if takes_tensorrt(graph, image_runtime):
            print(build_engine(graph, half=True, target=target))
    if not target:  # whatever is compiled on first use
        Scorer(actions.card, open_runtime(action_runtime, actions))
        for finder in finders:
            _warm_up(PoseEstimator(finder, Mounting(), image_runtime))


def _warm_up(estimator: PoseEstimator) -> None:
    """Runs the estimator on a picture of a wall, which compiles its code."""
    camera = Intrinsics(640, 480, 600.0, 600.0, 319.5, 239.5)
    lens = ColourLens(camera, np.eye(3, 4, dtype=np.float32), np.zeros(5, np.float32))
    depth, colour = np.full((480, 640), 2000, np.uint16), np.zeros((480, 640, 3), np.uint8)
    colour[:, :320] = 200  # a blank picture would be skipped
    estimator.estimate(Frame(0.0, camera, depth, 0.001, colour, lens))
