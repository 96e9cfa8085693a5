"""Loads published weights into a backbone, as timm or Transformers lays them out."""

import re
from pathlib import Path

from safetensors import SafetensorError
from safetensors.torch import load_file

from engines.ddskel.convnext import ConvNeXt
from engines.errors import InputError
from engines.extras import extra

FILE = "model.safetensors"

# From Transformers' names to timm's, in order: those of DINOv3, then those of ConvNeXt and V2.
_RENAMES = (
    (r"^(model|convnext|convnextv2)\.", ""),
    (r"^encoder\.", ""),
    (r"^stages\.0\.downsample_layers\.", "stem."),
    (r"^embeddings\.patch_embeddings\.", "stem.0."),
    (r"^embeddings\.layernorm\.", "stem.1."),
    (r"\.(downsample_layers|downsampling_layer)\.", ".downsample."),
    (r"\.layers\.", ".blocks."),
    (r"\.(depthwise_conv|dwconv)\.", ".conv_dw."),
    (r"\.layer_?norm\.", ".norm."),
    (r"\.(?:pointwise_conv|pwconv)([12])\.", r".mlp.fc\1."),
    (r"(\d)\.grn\.", r"\1.mlp.grn."),
    (r"\.layer_scale_parameter$", ".gamma"),
)


def load_backbone(backbone: ConvNeXt, source: str) -> None:
    """Loads weights from a folder, a safetensors file, or a name on the Hugging Face hub."""
    path = fetch(source)
    try:
        published = {_renamed(name): value for name, value in load_file(path).items()}
    except (OSError, SafetensorError) as error:
        raise InputError(
            f"cannot read {path} ({error}): give a model's {FILE}, since .pt and .bin files are "
            "pickles, which are never opened"
        ) from error
    own = backbone.state_dict()
    for name in sorted(own.keys() | {n for n in published if n.startswith(("stem.", "stages."))}):
        # The smaller models keep their linear layers as 1×1 convolutions.
        shapes = [
            tuple(s[name].squeeze().shape) if name in s else "absent" for s in (published, own)
        ]
        if shapes[0] != shapes[1]:
            raise InputError(
                f"{source} is another network: its {name} is {shapes[0]}, and here it is "
                f"{shapes[1]}. The large backbone is ConvNeXt-Tiny, and the small ConvNeXtV2-Atto"
            )
    backbone.load_state_dict({name: published[name].reshape(own[name].shape) for name in own})


def _renamed(name: str) -> str:
    for pattern, replacement in _RENAMES:
        name = re.sub(pattern, replacement, name)
    return name


def fetch(source: str) -> Path:
    """The weights of a folder, a safetensors file, or a name on the Hugging Face hub."""
    if (path := Path(source)).exists():
        return path / FILE if path.is_dir() else path
    with extra("train"):
        from huggingface_hub import hf_hub_download
    try:
        return Path(hf_hub_download(source, FILE))
    except (OSError, ValueError) as error:
        raise InputError(
            f"{source} is no folder, and the hub did not give it ({error.__cause__ or error}): "
            f"check the name and your access to it, or give a folder that holds its {FILE}"
        ) from error
