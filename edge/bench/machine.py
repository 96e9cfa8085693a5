"""The hardware and the versions that a figure was measured on."""

import os
import platform
import shutil
import subprocess
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

PACKAGES = (
    "edge", "numpy", "numba", "pyzmq", "onnxruntime", "torch",
    "tensorrt", "tensorrt-rtx", "pycuda", "dora-rs",
)  # fmt: skip
INPUT_RAILS = ("VDD_IN", "VIN_SYS_5V0", "VDD_GPU_SOC", "VDD_CPU_CV")  # Orin NX's one, AGX's three


def describe_machine(root: Path = Path("/")) -> dict[str, Any]:
    names = (line for line in _read(root / "proc/cpuinfo").splitlines() if "model name" in line)
    versions = {"python": platform.python_version()}
    for package in PACKAGES:
        with suppress(PackageNotFoundError):
            versions[package] = version(package)
    return {
        "board": _read(root / "proc/device-tree/model") or None,
        "cpu": next(names, "").partition(": ")[2] or platform.machine(),
        "cores": len(os.sched_getaffinity(0)),
        "gpu": _output_of("nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"),
        "system": platform.platform(),
        "versions": versions,
    }


def jetson_state(root: Path = Path("/")) -> dict[str, Any]:
    """A Jetson's power mode, temperature and power; empty on any other machine."""
    if not (root / "etc/nv_tegra_release").exists():
        return {}
    temperatures = [_read(path) for path in root.glob("sys/class/thermal/thermal_zone*/temp")]
    watts = []
    for label in root.glob("sys/bus/i2c/drivers/ina3221/*/hwmon/hwmon*/in*_label"):
        if _read(label) in INPUT_RAILS:
            channel = label.name.removeprefix("in").removesuffix("_label")
            millis = (_read(label.with_name(f"{kind}{channel}_input")) for kind in ("in", "curr"))
            volts, amps = (float(value or "nan") / 1000 for value in millis)
            watts.append(volts * amps)
    return {
        "power_mode": _output_of("nvpmodel", "-q"),
        "celsius": max((int(value) / 1000 for value in temperatures if value), default=None),
        "watts": round(sum(watts), 2) if watts else None,
    }


def _read(path: Path) -> str:
    with suppress(OSError, TypeError):  # a sleeping sensor's read fails with either
        return path.read_text(errors="replace").strip("\0\n ")
    return ""


def _output_of(*command: str) -> str | None:
    if not shutil.which(command[0]):
        return None
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    return " ".join(done.stdout.split()) if done.returncode == 0 else None
