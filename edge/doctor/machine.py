"""What the checks read of the machine, behind one class so that tests can supply another."""

import os
import platform
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path

from engines.runtimes.gpu.device import driver_cuda, release_of, why_no_gpu
from engines.runtimes.onnxruntime import why_no_onnxruntime
from nodes.capture.cameras import why_no_camera

JETPACKS = {"35": 5, "36": 6, "38": 7, "39": 7}  # by the release of Jetson Linux


@dataclass(frozen=True)
class Machine:
    """The files, modules and programs that the checks look at."""

    root: Path = Path("/")
    python: tuple[int, int] = sys.version_info[:2]
    processor: str = platform.machine()
    path: str = field(default_factory=lambda: os.environ.get("PATH", ""))
    has_module: Callable[[str], object] = find_spec
    release_of: Callable[[str], str] = release_of
    why_no_gpu: Callable[[], str | None] = why_no_gpu
    why_no_camera: Callable[[str | None], str] = why_no_camera
    why_no_onnxruntime: Callable[[], str | None] = why_no_onnxruntime
    driver_cuda: Callable[[], int] = driver_cuda  # only once CUDA has started

    @property
    def version(self) -> str:
        return "{}.{}".format(*self.python)

    @property
    def jetson(self) -> str:
        """The Jetson's JetPack and Linux release, or an empty string on any other machine."""
        stated = re.match(r"# R(\d+).*?REVISION: ([\d.]+)", self.read("etc/nv_tegra_release"))
        if not stated:
            return ""
        jetpack = f"JetPack {JETPACKS[stated[1]]}, " if stated[1] in JETPACKS else ""
        return f"{jetpack}Jetson Linux {stated[1]}.{stated[2]}"

    @property
    def has_gpu(self) -> bool:
        return bool(self.jetson or self.glob("proc/driver/nvidia/gpus/*") or self.glob("dev/dxg"))

    def read(self, file: str | Path) -> str:
        try:
            return (self.root / file).read_text(errors="replace").strip()
        except OSError:
            return ""

    def glob(self, pattern: str) -> list[Path]:
        return sorted(self.root.glob(pattern))

    def display_path(self, path: Path) -> str:
        return f"/{path.relative_to(self.root)}"


def may_write(path: Path) -> bool:
    return os.access(path, os.R_OK | os.W_OK, effective_ids=True)
