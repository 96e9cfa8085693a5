"""The networks that the bundled change classifier was chosen from. They share its head."""

from collections.abc import Callable

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from engines.ddskel.training.pretrained import fetch
from engines.items.training.fitting import BACKBONE_RATE, HEAD_RATE
from engines.items.training.network import ChangeNetwork, conv_block
from research.items.classifier_recipe import pretrained


class Tiny(nn.Module):
    """Plain convolutions that start from nothing, and give maps like MobileNetV3's."""

    def __init__(self) -> None:
        super().__init__()
        self.stages = nn.ModuleList(
            nn.Sequential(conv_block(inputs, middle, 3, 2), conv_block(middle, outputs, 3, stride))
            for inputs, middle, outputs, stride in (
                (3, 16, 24, 2),
                (24, 40, 40, 1),
                (40, 80, 80, 1),
            )
        )

    def forward(self, x: Tensor) -> list[Tensor]:
        return [x := stage(x) for stage in self.stages]


class DINOv2(nn.Module):
    """DINOv2-small's patch tokens in place of MobileNetV3's coarsest map. Both are frozen."""

    WIDTH, HEADS, BLOCKS, PATCH, GRID = 384, 6, 12, 14, 7

    def __init__(self) -> None:
        super().__init__()
        self.mobile = pretrained().requires_grad_(False)
        published = load_file(fetch("facebook/dinov2-small"))
        self._weights = {name: weight.bfloat16() for name, weight in published.items()}
        positions = published["embeddings.position_embeddings"]
        grid = positions[:, 1:].mT.unflatten(2, (37, 37))
        self._positions = functional.interpolate(grid, self.GRID, mode="bicubic").flatten(2).mT
        self._class_token = published["embeddings.cls_token"] + positions[:, :1]

    def forward(self, images: Tensor) -> list[Tensor]:
        fine, middle, coarse = self.mobile(images)
        with torch.autocast("cpu", torch.bfloat16):
            tokens = self._tokens(
                functional.interpolate(images, self.GRID * self.PATCH, mode="bilinear")
            )
        grid = tokens.mT.unflatten(2, (self.GRID, self.GRID))
        return [
            fine,
            middle,
            functional.interpolate(grid, coarse.shape[2:], mode="bilinear").to(coarse.dtype),
        ]

    def _tokens(self, images: Tensor) -> Tensor:
        patches = functional.conv2d(
            images, *self._of("embeddings.patch_embeddings.projection"), self.PATCH
        )
        x = patches.flatten(2).mT + self._positions
        x = torch.cat([self._class_token.expand(len(x), -1, -1), x], 1).bfloat16()
        for index in range(self.BLOCKS):
            at = f"encoder.layer.{index}."
            y = self._norm(x, at + "norm1")
            query, key, value = (
                self._linear(y, f"{at}attention.attention.{part}")
                .unflatten(2, (self.HEADS, -1))
                .transpose(1, 2)
                for part in ("query", "key", "value")
            )
            y = (
                functional.scaled_dot_product_attention(query, key, value)
                .transpose(1, 2)
                .flatten(2)
            )
            x = (
                x
                + self._linear(y, at + "attention.output.dense")
                * self._weights[at + "layer_scale1.lambda1"]
            )
            y = functional.gelu(self._linear(self._norm(x, at + "norm2"), at + "mlp.fc1"))
            x = x + self._linear(y, at + "mlp.fc2") * self._weights[at + "layer_scale2.lambda1"]
        return self._norm(x, "layernorm")[:, 1:]

    def _linear(self, x: Tensor, name: str) -> Tensor:
        return functional.linear(x, *self._of(name))

    def _norm(self, x: Tensor, name: str) -> Tensor:
        return functional.layer_norm(x, [self.WIDTH], *self._of(name), 1e-6)

    def _of(self, name: str) -> tuple[Tensor, Tensor]:
        return self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]


# What makes each network, and its backbone's learning rate.
NETWORKS: dict[str, tuple[Callable[[], ChangeNetwork], float]] = {
    "tiny, from scratch": (lambda: ChangeNetwork(Tiny()), HEAD_RATE),
    "MobileNetV3, frozen": (lambda: ChangeNetwork(pretrained().requires_grad_(False)), 0),
    "MobileNetV3, tuned": (lambda: ChangeNetwork(pretrained()), BACKBONE_RATE),
    "DINOv2-small, frozen": (lambda: ChangeNetwork(DINOv2(), (24, 40, DINOv2.WIDTH)), 0),
}
