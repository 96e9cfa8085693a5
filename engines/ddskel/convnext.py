"""The paper's two backbones. Their parameters have the names that timm publishes them under."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn


class ChannelNorm(nn.LayerNorm):
    """LayerNorm over the channels of (batch, channels, height, width)."""

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)


class GRN(nn.Module):
    """Global response normalisation, of (batch, height, width, channels)."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.weight, self.bias = nn.Parameter(torch.zeros(width)), nn.Parameter(torch.zeros(width))

    def forward(self, x: Tensor) -> Tensor:
        # Only ratios count, so a root mean square serves, which fits in FP16 if `x` does.
        energy = torch.linalg.vector_norm(x, dim=(1, 2), keepdim=True) / x[0, ..., 0].numel() ** 0.5
        return x + self.weight * (x * (energy / (energy.mean(-1, keepdim=True) + 1e-7))) + self.bias


class Block(nn.Module):
    """A ConvNeXt block. Version 1 scales its branch by `gamma`, and version 2 uses GRN."""

    def __init__(self, width: int, version: int) -> None:
        super().__init__()
        self.conv_dw = nn.Conv2d(width, width, 7, padding=3, groups=width)
        self.norm = nn.LayerNorm(width, eps=1e-6)
        self.mlp = nn.Sequential()
        self.mlp.add_module("fc1", nn.Linear(width, 4 * width))
        self.mlp.add_module("act", nn.GELU())
        self.mlp.add_module("grn", GRN(4 * width) if version == 2 else nn.Identity())
        self.mlp.add_module("fc2", nn.Linear(4 * width, width))
        self.gamma = nn.Parameter(torch.full((width,), 1e-6)) if version == 1 else None

    def forward(self, x: Tensor) -> Tensor:
        branch = self.mlp(self.norm(self.conv_dw(x).permute(0, 2, 3, 1)))
        return x + (branch if self.gamma is None else branch * self.gamma).permute(0, 3, 1, 2)


class ConvNeXt(nn.Module):
    """A backbone of four stages, in version 1 or 2."""

    def __init__(self, channels: Sequence[int], blocks: Sequence[int], version: int) -> None:
        super().__init__()
        self.channels = channels
        self.stem = nn.Sequential(nn.Conv2d(3, channels[0], 4, 4), ChannelNorm(channels[0], 1e-6))
        self.stages = nn.ModuleList()
        for i, (width, count) in enumerate(zip(channels, blocks, strict=True)):
            stage = nn.Sequential()
            if i:
                halve = ChannelNorm(channels[i - 1], 1e-6), nn.Conv2d(channels[i - 1], width, 2, 2)
                stage.add_module("downsample", nn.Sequential(*halve))
            layers = (Block(width, version) for _ in range(count))
            stage.add_module("blocks", nn.Sequential(*layers))
            self.stages.append(stage)

    def forward(self, image: Tensor) -> list[Tensor]:
        """The four stages' features, at strides 4, 8, 16 and 32."""
        features = [self.stem(image)]
        for stage in self.stages:
            features.append(stage(features[-1]))
        return features[1:]


def tiny() -> ConvNeXt:
    return ConvNeXt((96, 192, 384, 768), (3, 3, 9, 3), version=1)


def atto() -> ConvNeXt:
    return ConvNeXt((40, 80, 160, 320), (2, 2, 6, 2), version=2)
