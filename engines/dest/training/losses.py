"""DeST's losses (equations 10 to 12), averaged over each branch's stages."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

TMSE_CLAMP = 16.0
BOUNDARY_WEIGHT = 0.1  # the paper's γ


def segmentation_loss(
    stages: Sequence[Tensor], targets: Tensor, actions: Tensor, weights: Tensor, features: Tensor
) -> Tensor:
    """Cross entropy plus the Gaussian-weighted TMSE.

    `targets` and `actions` are (batch, time, classes): 1 at the classes that a frame's label allows
    and at all the classes of its action, and 0 throughout where it has no label. A label may allow
    several, and then their probabilities add up. `weights` is (classes,).
    """
    labelled = (targets * weights).sum(-1) / targets.sum(-1).clamp(min=1)
    similarity = torch.exp(-features.diff(dim=1).flatten(2).norm(dim=-1) / 2)
    total = features.new_zeros(())
    for logits in stages:
        log_probs = logits.log_softmax(-1)
        probs = log_probs.exp()
        for allowed in (targets, actions):
            cross_entropy = -((probs * allowed).sum(-1) + 1e-20).log()
            total += (cross_entropy * labelled).sum() / labelled.sum().clamp(min=1) / 2
        change = (log_probs[:, 1:] - log_probs[:, :-1].detach()).square()
        total += (similarity * change.clamp(max=TMSE_CLAMP).mean(-1)).mean()
    return total / len(stages)


def somewhere_loss(
    stages: Sequence[Tensor], wanted: Tensor, spans: Tensor, stretch: int, frames: Tensor
) -> Tensor:
    """Cross entropy on the likeliest `stretch` of each span: multiple-instance learning.

    `wanted` is (batch, time, classes), and `spans` has each one's sample, start and end. A span
    counts for half its length among the batch's labelled `frames`.
    """
    total = wanted.new_zeros(())
    for logits in stages if len(spans) else ():
        log_prob = ((logits.softmax(-1) * wanted).sum(-1) + 1e-20).log()
        for sample, start, end in spans.tolist():
            means = log_prob[sample, start:end].unfold(0, min(stretch, end - start), 1).mean(-1)
            total = total - means.max() * (end - start) / 2
    return total / frames.clamp(min=1) / len(stages)


def distillation_loss(
    stages: Sequence[Tensor], teacher: Sequence[Tensor], weight: Tensor
) -> Tensor:
    """The KL divergence from a teacher that lacks the last classes (Li and Hoiem, 2016).

    Stages with one logit are boundaries. `weight` is (batch, time).
    """
    total = weight.new_zeros(())
    for logits, target in zip(stages, teacher, strict=True):
        if logits.shape[-1] == 1:
            logits, target = F.pad(logits, (0, 1)), F.pad(target, (0, 1))
        ours, theirs = logits.log_softmax(-1)[..., : target.shape[-1]], target.log_softmax(-1)
        total = total + ((theirs.exp() * (theirs - ours)).sum(-1) * weight).mean()
    return total / len(stages)


def boundary_targets(changes: Tensor) -> Tensor:
    """Marks the frame on each side of every change: (batch, time - 1) to (batch, time)."""
    return torch.maximum(F.pad(changes, (1, 0)), F.pad(changes, (0, 1)))


def boundary_loss(stages: Sequence[Tensor], boundaries: Tensor, labelled: Tensor) -> Tensor:
    """BCE with the rare boundary frames weighted up. Both targets are (batch, time) of 0 and 1."""
    ratio = labelled.sum() / boundaries.sum().clamp(min=1)
    losses = [
        F.binary_cross_entropy_with_logits(logits[..., 0], boundaries, labelled, pos_weight=ratio)
        for logits in stages
    ]
    return BOUNDARY_WEIGHT * torch.stack(losses).mean()
