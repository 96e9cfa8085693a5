"""`edge train ddskel`: the paper's network from images, or the small one that finds joints."""

import logging
import shlex
import sys
from pathlib import Path
from typing import Annotated, cast, get_args

from typer import Argument, Option

from engines.ddskel.card import NAME, DDSkelCard, Variant
from engines.errors import InputError
from engines.extras import extra
from engines.model_folder import locate, prepare_out

log = logging.getLogger(__name__)

_PAPER, _EDGE = "The size 'paper'", "The size 'edge'"


def train_ddskel(
    out: Annotated[Path, Option(metavar="DIR", help="The model folder to write.")],
    paths: Annotated[
        list[Path] | None,
        Argument(
            metavar="PATH...",
            show_default=False,
            help="For 'paper', folders of color/, depth/, and skeleton/ or mask/. "
            "For 'edge', UTD-MHAD folders, and recordings of joints to render.",
        ),
    ] = None,
    size: Annotated[
        str | None, Option(metavar="paper|edge", help="By default, the one that fits the data.")
    ] = None,
    epochs: Annotated[
        int | None,
        Option(
            min=1, help="By default 65 for 'paper', 250 of 50 steps for 'edge', and 6 to tune it."
        ),
    ] = None,
    start: Annotated[
        str | None, Option("--from", metavar="MODEL", help="Go on from this model's weights.")
    ] = None,
    teach: Annotated[
        Path | None,
        Option(
            metavar="RECORDING",
            rich_help_panel=_EDGE,
            help="Tune to a site, from BlazePose's joints and masks in this colour and depth.",
        ),
    ] = None,
    blazepose: Annotated[
        Path | None,
        Option(
            metavar="DIR",
            rich_help_panel=_EDGE,
            help="BlazePose's files, if they are not to be downloaded.",
        ),
    ] = None,
    variant: Annotated[
        str,
        Option(
            rich_help_panel=_PAPER,
            help="What the large and the small backbone take: depth-colour, "
            "colour-depth, depth-depth, colour-colour, or depth or colour alone.",
        ),
    ] = "depth-colour",
    backbone: Annotated[
        str | None,
        Option(
            metavar="NAME|DIR",
            rich_help_panel=_PAPER,
            help="ConvNeXt-Tiny's weights, such as timm/convnext_tiny.dinov3_lvd1689m.",
        ),
    ] = None,
    small_backbone: Annotated[
        str | None,
        Option(
            metavar="NAME|DIR",
            rich_help_panel=_PAPER,
            help="ConvNeXtV2-Atto's, such as timm/convnextv2_atto.fcmae_ft_in1k.",
        ),
    ] = None,
    side: Annotated[
        int, Option(min=64, max=2048, rich_help_panel=_PAPER, help="Pixels; a multiple of 32.")
    ] = 512,
) -> None:
    """Train DDSkel, or tune the bundled one to a site with no labelling."""
    with extra("train"):
        from engines.ddskel.training.runs import Run
    from edge.training.ddskel.data import PseudoLabelled, poses_in
    from engines.ddskel.datasets.image_folder import holds_images
    from engines.ddskel.datasets.utd_mhad import clips_in

    paths = paths or []
    if not paths and not teach:
        raise InputError("there is nothing to train on: give a PATH, or --teach RECORDING")
    if absent := [path for path in paths if not path.exists()]:
        raise InputError(f"{absent[0]} does not exist: check the path")
    paper_options = bool(backbone or small_backbone) or variant != "depth-colour"
    size = _checked_size(size, paper_options or any(map(holds_images, paths)), bool(teach))
    if variant not in get_args(Variant):
        raise InputError(f"--variant {variant}: choose from {', '.join(get_args(Variant))}")
    if side % 32:
        raise InputError(f"--side {side}: give a multiple of 32")
    start = start or (NAME if teach else None)
    before = locate(start) if start else None
    if before and (other := DDSkelCard.read(before).size) != size:
        raise InputError(f"--from {start} is of the size '{other}', and this would train '{size}'")

    sources = [*paths, teach, backbone, small_backbone]
    seen = [str(source) for source in sources if source]
    run = Run(out, before, epochs, seen, shlex.join(["edge", *sys.argv[1:]]))
    prepare_out(out, for_ddskel=True)
    if size == "paper":
        run.paper(paths, cast(Variant, variant), side, backbone, small_backbone)
    else:
        site = PseudoLabelled.of(teach, blazepose, before) if teach and before else None
        clips = [clip for path in paths for clip in clips_in(path)]
        poses = poses_in([path for path in paths if not clips_in(path)])
        run.edge(clips, poses, site.training if site else [])
        if site:
            scores = {"agreement_before": site.agreement, "agreement_after": site.score(out)}
            DDSkelCard.read(out).model_copy(update={"scores": scores}).write(out)
            log.info(
                "joints within 10 cm of BlazePose's, on the recording's last frames, which it did "
                "not learn from: %s%% before, %s%% after",
                *(row["joints"] for row in scores.values()),
            )
    print(out)


def _checked_size(size: str | None, for_paper: bool, teach: bool) -> str:
    size = size or ("paper" if for_paper else "edge")
    if size not in ("paper", "edge"):
        raise InputError(f"--size {size}: choose paper or edge")
    if (size == "edge" and for_paper) or (size == "paper" and teach):
        raise InputError(
            "skeleton images, --variant and backbones are for the size 'paper'; UTD-MHAD folders, "
            "recordings of joints and --teach are for 'edge': give the data of one size"
        )
    return size
