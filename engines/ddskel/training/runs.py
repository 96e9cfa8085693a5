"""One training run of either size, from its data to its model folder."""

import logging
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from engines.ddskel.card import GRAPH, DDSkelCard, Variant
from engines.ddskel.datasets import utd_mhad
from engines.ddskel.datasets.image_folder import read_folder
from engines.ddskel.datasets.postures import PoseSampler
from engines.ddskel.datasets.samples import Cutout, DepthSample
from engines.ddskel.edge_network import EdgeDDSkel
from engines.ddskel.paper_network import PaperDDSkel
from engines.ddskel.training import edge, export, paper
from engines.ddskel.training.examples import examples
from engines.ddskel.training.pretrained import load_backbone
from engines.ddskel.training.scenes import SceneGenerator
from engines.ddskel.window import SIDE
from engines.errors import InputError
from engines.simulation.worker import Worker

log = logging.getLogger(__name__)

UNFINISHED = "unfinished"  # a folder within the model's
EPOCH_STEPS = 50  # for the size `edge`, whose examples never run out
_EDGE_EPOCHS, _TUNING_EPOCHS = 250, 6
_TUNING_RATE = edge.RATE / 3
_CALIBRATION_EXAMPLES = 128  # from which the INT8 graph takes its ranges
_WORKERS = 8  # simulated ones, whose poses join the recorded ones


@dataclass(frozen=True)
class Run:
    """What one `edge train ddskel` was asked to do."""

    out: Path
    before: Path | None  # the model to go on from
    epochs: int | None
    seen: list[str]  # for the card
    command: str

    def paper(
        self,
        folders: Sequence[Path],
        variant: Variant,
        side: int,
        large: str | None,
        small: str | None,
    ) -> None:
        """Trains the size `paper`. `large` and `small` name the backbones' published weights."""
        if self.before and (was := DDSkelCard.read(self.before).variant) != variant:
            raise InputError(f"{self.before} is of the variant '{was}': add --variant {was}")
        pictures = [p for path in folders for p in read_folder(path, set(variant.split("-")))]
        torch.manual_seed(0)
        network = export.restored(PaperDDSkel(variant), self.before)
        for backbone, source in ((network.primary, large), (network.auxiliary, small)):
            if source and backbone:
                load_backbone(backbone, source)
            elif source:
                raise InputError(
                    f"the variant '{variant}' has no small backbone: leave out {source}"
                )
        if not (pretrained := bool(large or self.before)):
            log.warning("with no --backbone, every layer starts from nothing, at the fusion's rate")
        epochs = self.epochs or paper.EPOCHS
        losses = paper.train(network, pictures, side, epochs, pretrained)
        steps = -(-len(pictures) // paper.BATCH)
        self._run_epochs(network, losses, epochs, steps, size="paper", variant=variant, side=side)

    def edge(
        self, clips: Sequence[Path], poses: NDArray[np.float32], site: Sequence[DepthSample]
    ) -> None:
        """Trains the size `edge` on real `clips`, rendered (n, 15, 3) `poses` and a `site`'s
        frames.
        """
        cutouts = [Cutout.of(sample) for clip in clips for sample in utd_mhad.read_clip(clip)]
        simulated = [Worker(seed).perform(np.arange(0, 200, 0.4))[0] for seed in range(_WORKERS)]
        recorded = [cutout.joints[None] for cutout in cutouts[::2]]
        postures = PoseSampler(np.concatenate([poses, *recorded, *simulated]))
        rng = np.random.default_rng(DDSkelCard.read(self.before).steps if self.before else 0)
        torch.manual_seed(0)
        network = export.restored(EdgeDDSkel(), self.before)
        epochs = self.epochs or (_TUNING_EPOCHS if self.before else _EDGE_EPOCHS)
        rate = _TUNING_RATE if self.before else edge.RATE
        stream = examples(SceneGenerator(postures, cutouts, rng), site, rng)
        windows = [example.planes for example in islice(stream, _CALIBRATION_EXAMPLES)]
        terms = edge.train(network, stream, epochs * EPOCH_STEPS, rate)
        losses = (sum(step.values()) for step in terms)
        shape = {"size": "edge", "variant": "depth", "side": SIDE}
        self._run_epochs(network, losses, epochs, EPOCH_STEPS, windows, **shape)

    def _run_epochs(
        self,
        network: EdgeDDSkel | PaperDDSkel,
        losses: Iterator[float],
        epochs: int,
        steps: int,
        windows: Sequence[NDArray[np.float32]] = (),
        **shape: Any,
    ) -> None:
        """Trains, and saves the weights after each epoch, so that a stopped run can go on.

        A finished model that is there already stays whole until the new one is.
        """
        checkpoint = self.out / UNFINISHED if (self.out / GRAPH).exists() else self.out
        past = DDSkelCard.read(self.before) if self.before else None
        seen = list(dict.fromkeys([*past.seen, *self.seen] if past else self.seen))
        done = past.steps if past else 0
        for epoch in range(1, epochs + 1):
            loss = np.mean(list(islice(losses, steps)))
            if not np.isfinite(loss):
                raise RuntimeError(f"training diverged in epoch {epoch}; the one before is kept")
            log.info("epoch %d of %d: loss %.3f", epoch, epochs, loss)
            card = DDSkelCard(**shape, steps=done + epoch * steps, seen=seen, command=self.command)
            export.save(network, card, checkpoint, finished=False)
        export.save(network, card, self.out, finished=True, windows=windows)
        shutil.rmtree(self.out / UNFINISHED, ignore_errors=True)
