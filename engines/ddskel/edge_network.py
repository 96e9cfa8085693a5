"""The `edge` size: the paper's depth-only variant, made small, with a head for joints.

Its blocks are plain 3×3 convolutions. On a CPU these train at about eight times the arithmetic
rate of ConvNeXt's depthwise ones, and their norms fold away on export.

Depth often leaves it in doubt whether someone faces the camera, and one output would then put left
and right both in the middle. So the joint head has two, for the back and for the front.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from calibration.poses import STANDARD
from engines.ddskel.decoder import Pyramid
from engines.ddskel.window import CHANNELS

WIDTHS = (32, 64, 96, 128)  # at strides 4, 8, 16 and 32


class EdgeOutputs(NamedTuple):
    """The `edge` network's outputs, as logits."""

    maps: Tensor  # (batch, 2, SIDE, SIDE) logits of the medial axis and of the mask
    person: Tensor  # (batch,) logits that a close-up is aimed at a person
    centres: Tensor  # (batch, cells, cells) logits of a person's centre
    front: Tensor  # (batch,) logits that their left is on the image's right
    heat: Tensor  # (batch, 2, 15, cells, cells) logits, for a softmax over the cells
    # (batch, 2, 15, 3, cells, cells): where each cell puts each joint, in cells across and down
    # from itself, and in metres behind the focus
    votes: Tensor


def _layer(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, (kernel - stride + 1) // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class _Residual(nn.Module):
    def __init__(self, width: int, layers: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(*(_layer(width, width) for _ in range(layers)))

    def forward(self, x: Tensor) -> Tensor:
        return x + self.layers(x)


class EdgeDDSkel(nn.Module):
    """The small network that finds people, their joints and their medial axis in depth."""

    def __init__(self) -> None:
        super().__init__()
        first, second, third, fourth = WIDTHS
        self.stages = nn.ModuleList(
            [
                nn.Sequential(_layer(CHANNELS, first, 4, 4), _Residual(first, 1)),
                nn.Sequential(_layer(first, second, stride=2), _Residual(second, 1)),
                nn.Sequential(_layer(second, third, stride=2), _Residual(third, 2)),
                nn.Sequential(_layer(third, fourth, stride=2), _Residual(fourth, 2)),
            ]
        )
        self.decoder = Pyramid(WIDTHS, WIDTHS, lambda width: _layer(width, width))
        self.axis_head = nn.Conv2d(first, 2 * 4 * 4, 1)
        self.joint_head = nn.Sequential(
            _layer(second, 96, 1), nn.Conv2d(96, 1 + 2 * 4 * len(STANDARD), 1)
        )
        self.person_head = nn.Linear(2 * third, 2)
        with torch.no_grad():  # start from the odds of an axis, a mask and a centre
            log_odds = torch.tensor([-4.0, -2.0]).repeat_interleave(16)
            self.get_parameter("axis_head.bias").copy_(log_odds)
            self.get_parameter("joint_head.1.bias")[0] = -4

    def forward(self, planes: Tensor) -> EdgeOutputs:
        stages = []
        for stage in self.stages:
            stages.append(planes := stage(planes))
        fine, coarse, coarser, _ = self.decoder(stages)
        middle = coarser[..., 2:6, 2:6]
        pooled = torch.cat([middle.mean((2, 3)), middle.amax((2, 3))], 1)
        person, front = self.person_head(pooled).unbind(1)
        cells = self.joint_head(coarse)
        joints = cells[:, 1:].unflatten(1, (2, len(STANDARD), 4))
        maps = functional.pixel_shuffle(self.axis_head(fine), 4)
        heat, votes = joints[:, :, :, 0], joints[:, :, :, 1:]
        return EdgeOutputs(maps, person, cells[:, 0], front, heat, votes)
