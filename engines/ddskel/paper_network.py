"""DDSkel as published (arXiv 2608.16367), with the paper's names for its parts."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from engines.ddskel import convnext
from engines.ddskel.card import Variant
from engines.ddskel.decoder import Pyramid

WIDTH = 256  # of the decoder
_MEAN, _DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)  # what both backbones expect


class CFM(nn.Module):
    """Merges the fourth auxiliary stage's semantic features into each of the first three."""

    def __init__(self, channels: Sequence[int]) -> None:
        super().__init__()
        self.reduce = nn.ModuleList(nn.Conv2d(c + channels[-1], c, 1) for c in channels[:-1])

    def forward(self, stages: list[Tensor]) -> list[Tensor]:
        *early, last = stages
        fused = [
            reduce(torch.cat([x, functional.interpolate(last, x.shape[2:], mode="bilinear")], 1))
            for reduce, x in zip(self.reduce, early, strict=True)
        ]
        return [*fused, last]


class AttnZero(nn.Module):
    """Linear attention over all pixels. Each image is normalised alone, whatever its batch."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.qkv = nn.Linear(width, 3 * width)

    def forward(self, x: Tensor) -> Tensor:
        q, k, v = self.qkv(x.flatten(2).transpose(1, 2)).chunk(3, -1)  # (batch, pixels, channels)
        low, high = v.amin((1, 2), keepdim=True), v.amax((1, 2), keepdim=True)
        # A mean over the pixels, since their sum can overflow FP16; the z-score undoes the scale.
        v, k = (v - low) / (high - low + 1e-6), (functional.elu(k) + 1) / k.shape[1]
        m = v.transpose(1, 2) @ k
        m = m - m.mean((1, 2), keepdim=True)
        m = m / (torch.linalg.vector_norm(m, dim=(1, 2), keepdim=True) / m.shape[1] + 1e-6)
        attention = functional.normalize(q, dim=-1, eps=1e-6) @ m
        attention = functional.normalize(attention, dim=-1, eps=1e-6)
        return (q * attention).transpose(1, 2).reshape(x.shape)


class CAM(nn.Module):
    """CBAM's channel attention."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.mlp = nn.Sequential(
            nn.Linear(width, width // 16), nn.ReLU(), nn.Linear(width // 16, width)
        )

    def forward(self, x: Tensor) -> Tensor:
        return x * (self.mlp(x.mean((2, 3))) + self.mlp(x.amax((2, 3)))).sigmoid()[..., None, None]


def DFM(joined: int, width: int) -> nn.Module:
    return nn.Conv2d(joined, width, 1)


def DAFM(joined: int, width: int) -> nn.Module:
    return nn.Sequential(AttnZero(joined), CAM(joined), nn.Conv2d(joined, width, 1))


class FeatureFusion(nn.Module):
    """Merges the two backbones' features, stage by stage."""

    def __init__(self, primary: Sequence[int], auxiliary: Sequence[int]) -> None:
        super().__init__()
        self.cfm = CFM(auxiliary)
        kinds = zip((DFM, DFM, DAFM, DAFM), primary, auxiliary, strict=True)
        self.stages = nn.ModuleList(kind(main + aside, main) for kind, main, aside in kinds)

    def forward(self, primary: list[Tensor], auxiliary: list[Tensor]) -> list[Tensor]:
        stages = zip(self.stages, primary, self.cfm(auxiliary), strict=True)
        return [main + fuse(torch.cat([aside, main], 1)) for fuse, main, aside in stages]


class PaperDDSkel(nn.Module):
    """The published network, which gives a medial axis and no joints."""

    def __init__(self, variant: Variant = "depth-colour") -> None:
        super().__init__()
        self.inputs = variant.split("-")
        self.primary = convnext.tiny()
        self.auxiliary = convnext.atto() if len(self.inputs) == 2 else None
        self.fusion = self.auxiliary and FeatureFusion(
            self.primary.channels, self.auxiliary.channels
        )
        self.decoder = Pyramid(self.primary.channels, [WIDTH] * 4, _smoothing)
        self.head = nn.Conv2d(WIDTH, 1, 1)

    def forward(self, colour: Tensor | None = None, depth: Tensor | None = None) -> Tensor:
        """(batch, 3 and 1, height, width) images from 0 to 1 give (batch, height, width) logits."""
        images = {"colour": colour, "depth": depth}
        first, *second = (_standardised(images[name]) for name in self.inputs)
        features = self.primary(first)
        if self.auxiliary and self.fusion:
            features = self.fusion(features, self.auxiliary(*second))
        logits = self.head(self.decoder(features)[0])
        return functional.interpolate(logits, scale_factor=4.0, mode="bilinear")[:, 0]


def _smoothing(width: int) -> nn.Module:
    return nn.Sequential(nn.Conv2d(width, width, 3, padding=1), nn.SiLU())


def _standardised(image: Tensor | None) -> Tensor:
    """Normalises an image as the backbones expect. Depth comes out with three channels too."""
    assert image is not None, "this variant takes both images"
    mean, deviation = image.new_tensor([_MEAN, _DEVIATION])[..., None, None]
    return (image - mean) / deviation
