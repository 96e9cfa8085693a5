"""Which network a model is, and its size."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

HOPS = 13  # graphs in the spatial model: one for each distance in bones, from 0
BLOCK = 16  # steps in a block, which is the unit of every sum over time
HEAD = 16  # channels in a head of linear attention


class Shape(BaseModel):
    """A network's architecture. The defaults are the paper's TCN model, made causal."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    channels: int = Field(default=64, gt=0, multiple_of=HEAD)
    layers: int = Field(default=10, ge=2, le=16)  # JTM layers, and so spatial sub-features
    refine_layers: int = Field(default=10, ge=1, le=16)  # in each refinement stage
    blocks: int = Field(default=4, ge=1)  # finished blocks that each attention sums over
    temporal: Literal["tcn", "transformer"] = "tcn"

    # A network with any of these changed runs only in PyTorch.
    network: Literal["dest", "ms-tcn"] = "dest"
    causal: bool = True
    features: int | None = Field(default=None, gt=0)  # for each joint, if not edge's own features
    interaction: Literal["attention", "summation"] = "attention"  # table VII
    sub_features: bool = True  # table VII
    joint_weights: Literal["decoupled", "shared"] = "decoupled"  # table VIII
    transform: Literal["convolution", "average", "max"] = "convolution"  # table IX

    @property
    def pytorch_only(self) -> list[str]:
        """The settings that keep this network from being streamed. Empty if it can be."""
        streamed = {"channels", "layers", "refine_layers", "blocks", "temporal"}
        changed = self.model_dump(exclude=streamed, exclude_defaults=True)
        return [f"{name}={value}" for name, value in changed.items()]

    @property
    def dilations(self) -> list[int]:
        """Each temporal layer's dilation: JTM's, then the ASB stage's and both BRB stages'."""
        stages = (self.layers, *[self.refine_layers] * 3)
        return [2**layer for layers in stages for layer in range(layers)]

    @property
    def attending(self) -> int:
        """How many of those layers, from the first, have linear attention: JTM's and ASB's."""
        transformer = self.network == "dest" and self.temporal == "transformer"
        return self.layers + self.refine_layers if transformer else 0

    @property
    def window(self) -> int:
        """The causal network's receptive field, in steps."""
        first, refinement = 2 * (2**self.layers - 1), 2 * (2**self.refine_layers - 1)
        if self.network == "ms-tcn":
            return 1 + first + 3 * refinement
        attention = (self.blocks + 1) * BLOCK - 1
        dsti = (self.layers - 1) * attention if self.interaction == "attention" else 0
        if not self.attending:
            return 1 + first + dsti + 2 * refinement
        asb = refinement + self.refine_layers * attention
        return 1 + first + self.layers * attention + dsti + max(asb, 2 * refinement)
