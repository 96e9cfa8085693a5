"""The change classifier: a Siamese cut of MobileNetV3-Large, and a head that compares its maps.

The head asks one question, "does this crop hold a thing that the other lacks?", once of each crop.
So swapping the crops swaps `taken` and `put` exactly.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

PRETRAINED = "timm/mobilenetv3_large_100.ra_in1k"
# The three stages after its first. Each block's kernel, expanded and output channels, and stride.
STAGES = (
    ((3, 64, 24, 2), (3, 72, 24, 1)),
    ((5, 72, 40, 2), (5, 120, 40, 1), (5, 120, 40, 1)),
    ((3, 240, 80, 2), (3, 200, 80, 1), (3, 184, 80, 1), (3, 184, 80, 1)),
)
MIN_DEVIATION = 0.06  # keeps the noise of a blank pair from being stretched into detail


class SqueezeExcite(nn.Module):
    """Scales each channel by a gate that sees the whole map."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        squeezed = (channels // 4 + 7) // 8 * 8
        self.conv_reduce = nn.Conv2d(channels, squeezed, 1)
        self.conv_expand = nn.Conv2d(squeezed, channels, 1)

    def forward(self, x: Tensor) -> Tensor:
        gate = self.conv_expand(self.conv_reduce(x.mean((2, 3), keepdim=True)).relu())
        return x * functional.hardsigmoid(gate)


class InvertedResidual(nn.Module):
    """MobileNetV3's block."""

    def __init__(self, inputs: int, kernel: int, expanded: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.conv_pw = nn.Conv2d(inputs, expanded, 1)
        self.conv_dw = nn.Conv2d(expanded, expanded, kernel, stride, kernel // 2, groups=expanded)
        self.se = SqueezeExcite(expanded) if kernel == 5 else nn.Identity()
        self.conv_pwl = nn.Conv2d(expanded, outputs, 1)
        self.act = nn.Hardswish() if outputs >= 80 else nn.ReLU(inplace=True)
        self.residual = stride == 1 and inputs == outputs

    def forward(self, x: Tensor) -> Tensor:
        y = self.act(self.conv_pw(x))
        if y.requires_grad and self.conv_dw.stride != (1, 1):
            with torch.autocast("cpu", enabled=False):  # in bfloat16 its gradient is very slow
                y = self.conv_dw(y.float()).to(y.dtype)
        else:
            y = self.conv_dw(y)
        y = self.conv_pwl(self.se(self.act(y)))
        return x + y if self.residual else y


class MobileNetV3(nn.Module):
    """Gives maps at strides 4, 8 and 16. Its batch norms are folded into the convolutions."""

    channels = (24, 40, 80)

    def __init__(self) -> None:
        super().__init__()
        self.conv_stem = nn.Conv2d(3, 16, 3, 2, 1)
        self.conv_dw = nn.Conv2d(16, 16, 3, 1, 1, groups=16)
        self.conv_pw = nn.Conv2d(16, 16, 1)
        self.stages, inputs = nn.ModuleList(), 16
        for stage in STAGES:
            blocks = nn.Sequential()
            for block in stage:
                blocks.append(InvertedResidual(inputs, *block))
                inputs = block[2]
            self.stages.append(blocks)

    def forward(self, images: Tensor) -> list[Tensor]:
        x = functional.hardswish(self.conv_stem(images))
        x = x + self.conv_pw(self.conv_dw(x).relu())
        return [x := stage(x) for stage in self.stages]

    def freeze_for_tuning(self) -> None:
        """Fixes the first layers and the depthwise ones, whose gradients cost a CPU the most."""
        self.requires_grad_(False)
        for name, weight in self.stages[1:].named_parameters():
            weight.requires_grad_("conv_dw" not in name)

    def load_published(self, weights: dict[str, Tensor]) -> None:
        """Loads timm's weights, in which each convolution is followed by a batch norm."""
        for name, conv in self.named_modules():
            if not isinstance(conv, nn.Conv2d):
                continue
            if name.startswith("stages."):
                _, stage, block, part = name.split(".", 3)
                prefix = f"blocks.{int(stage) + 1}.{block}."
                norm = {"conv_pw": "bn1", "conv_dw": "bn2", "conv_pwl": "bn3"}.get(part)
            else:
                prefix, part = "" if name == "conv_stem" else "blocks.0.0.", name
                norm = "bn2" if name == "conv_pw" else "bn1"
            weight, bias = weights[f"{prefix}{part}.weight"], weights.get(f"{prefix}{part}.bias")
            if norm:
                mean, variance, gain, shift = (
                    weights[f"{prefix}{norm}.{field}"]
                    for field in ("running_mean", "running_var", "weight", "bias")
                )
                gain = gain / (variance + 1e-5).sqrt()
                weight, bias = weight * gain.view(-1, 1, 1, 1), shift - mean * gain
            conv.load_state_dict({"weight": weight, "bias": bias})


def conv_block(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    conv = nn.Conv2d(inputs, outputs, kernel, stride, (kernel - 1) // 2, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class ChangeNetwork(nn.Module):
    """Compares two crops through a `backbone`, whose three maps have so many `channels`."""

    def __init__(
        self,
        backbone: nn.Module | None = None,
        channels: tuple[int, int, int] = MobileNetV3.channels,
    ) -> None:
        super().__init__()
        self.backbone = MobileNetV3() if backbone is None else backbone
        self.pixels = conv_block(3, 16, 4, 4)
        self.compare = nn.ModuleList(
            conv_block(3 * inputs, outputs, 1)
            for inputs, outputs in zip(channels, (16, 48, 80), strict=True)
        )
        self.match_8, self.match_16 = conv_block(2, 48, 1), conv_block(2, 80, 1)
        self.down_8 = conv_block(32, 48, 3, 2)
        self.down_16 = nn.Sequential(conv_block(48, 48), conv_block(48, 80, 3, 2))
        self.context = nn.ModuleList(conv_block(80, 80) for _ in range(3))
        self.up = conv_block(80, 48, 1)
        map_logits = nn.Conv2d(24, 2, 1)
        map_logits.bias = nn.Parameter(torch.tensor([-3.5, -2.0]))  # most cells are empty
        self.maps = nn.Sequential(conv_block(48, 24), map_logits)
        self.logit = nn.Sequential(nn.Linear(160, 64), nn.ReLU(), nn.Linear(64, 2))

    def forward(self, before: Tensor, after: Tensor) -> tuple[Tensor, Tensor]:
        """Takes (pairs, 3, SIDE, SIDE) RGB from 0 to 1.

        Gives the logits of taken, put and neither, (pairs, 3), and those of the thing and of people
        in each crop, (pairs, 2 crops, 2, MAP_SIDE, MAP_SIDE).
        """
        images = _standardised(before, after).contiguous(memory_format=torch.channels_last)
        features = self.backbone(images)
        fine, middle, coarse = (
            compare(_beside_other(own)) for compare, own in zip(self.compare, features, strict=True)
        )
        pixels = self.pixels(images - _swapped(images))
        middle = (
            middle + self.down_8(torch.cat([fine, pixels], 1)) + self.match_8(_matches(features[1]))
        )
        coarse = coarse + self.down_16(middle) + self.match_16(_matches(features[2]))
        for block in self.context:
            coarse = coarse + block(coarse)
        maps = self.maps(middle + functional.interpolate(self.up(coarse), scale_factor=2.0))
        pooled = torch.cat([coarse.mean((2, 3)), coarse.amax((2, 3))], 1)
        first, second = self.logit(pooled).chunk(2)
        logits = torch.stack([first[:, 0], second[:, 0], first[:, 1] + second[:, 1]], 1)
        return logits, torch.stack(maps.chunk(2), 1)


def _standardised(before: Tensor, after: Tensor) -> Tensor:
    """Both crops in one batch, with each pair's brightness and contrast taken out."""
    mean = (before + after).mean((1, 2, 3), keepdim=True) / 2
    before, after = before - mean, after - mean
    deviation = (before.abs() + after.abs()).mean((1, 2, 3), keepdim=True) / 2 + MIN_DEVIATION
    return torch.cat([before / deviation, after / deviation])


def _swapped(both: Tensor) -> Tensor:
    return torch.cat(both.chunk(2)[::-1])


def _beside_other(features: Tensor) -> Tensor:
    other = _swapped(features)
    return torch.cat([features, other, (features - other).abs()], 1)


def _matches(features: Tensor) -> Tensor:
    """Each cell's cosine similarity to the other crop's same cell, and to its best match there.

    A thing that was slid has a good match elsewhere, and one that was taken has none.
    """
    cells = features.flatten(2)
    cells = cells / (torch.linalg.vector_norm(cells, dim=1, keepdim=True) + 1e-3)
    other = _swapped(cells)
    same, best = (cells * other).sum(1), (cells.transpose(1, 2) @ other).amax(2)
    return torch.stack([same, best], 2).view(-1, *features.shape[2:], 2).permute(0, 3, 1, 2)
