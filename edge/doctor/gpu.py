"""Checks of all that the TensorRT runtime needs."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterator

from edge.doctor.finding import Finding, Level
from edge.doctor.machine import Machine

INSTALL_JETPACK = "sudo apt install nvidia-jetpack"
REBUILD_PYCUDA = (
    "pip install --upgrade pip, and then, with nvcc on PATH, "
    "pip install --force-reinstall --no-deps --no-cache-dir pycuda"
)


def check_gpu(machine: Machine, runtime: str) -> Iterator[Finding]:
    level: Level = "note"
    if runtime in ("tensorrt", "cuda"):
        level = "fault"
    elif runtime == "auto" and machine.has_gpu:
        level = "warning"
    if not machine.has_gpu:
        cure = "If there is one, install its driver; a container needs NVIDIA's container runtime"
        if level == "fault":
            cure += ". Otherwise set `runtime: auto`"
        found = "no NVIDIA GPU is to be seen, so only the CPU can be used"
        yield Finding("gpu", level, found, cure)
        return
    yield _check_tensorrt(machine, "note" if runtime == "cuda" else level)
    yield _check_nvcc(machine, level)
    yield (started := _check_cuda(machine, level))
    if started.level == "ok":
        yield from _check_cuda_versions(machine, level, runtime)


def _check_tensorrt(machine: Machine, level: Level) -> Finding:
    names = ["tensorrt"] if machine.jetson else ["tensorrt", "tensorrt_rtx"]  # RTX lists no Orin
    if name := next(filter(machine.has_module, names), None):
        return Finding("tensorrt", "ok", f"{name} is installed")
    if system := machine.glob("usr/lib/python3.*/dist-packages/tensorrt"):
        python = system[-1].parents[1].name
        same = python == f"python{machine.version}"
        why = "this virtual environment hides it" if same else f"this is Python {machine.version}"
        return Finding(
            "tensorrt",
            level,
            f"TensorRT is in {machine.display_path(system[-1])}, but {why}",
            f"Install edge in one made with `/usr/bin/{python} -m venv --system-site-packages`",
        )
    cure = INSTALL_JETPACK if machine.jetson else "In edge's checkout, pip install '.[gpu,rtx]'"
    return Finding("tensorrt", level, "TensorRT is not installed", cure)


def _check_nvcc(machine: Machine, level: Level) -> Finding:
    if found := shutil.which("nvcc", path=machine.path):
        return Finding("nvcc", "ok", found)
    why = "pycuda needs nvcc to install and to run"
    if installed := machine.glob("usr/local/cuda*/bin/nvcc"):
        folder = machine.display_path(installed[0].parent)
        cure = f"export PATH={folder}:$PATH, in your shell and in the service"
        return Finding("nvcc", level, f"{why}, and {folder} is not on PATH", cure)
    cure = INSTALL_JETPACK if machine.jetson else "Install NVIDIA's CUDA toolkit"
    return Finding("nvcc", level, f"{why}, and it is not installed", cure)


def _check_cuda(machine: Machine, level: Level) -> Finding:
    if denied := _denied_device(machine, level):
        return denied
    if not machine.has_module("pycuda"):
        cure = "pip install --upgrade pip; then, with nvcc on PATH, pip install '.[gpu]'"
        return Finding("gpu", level, "pycuda is not installed", f"{cure} in edge's checkout")
    if not (why := machine.why_no_gpu()):
        return Finding("gpu", "ok", "CUDA starts")
    if "_driver raised unreported exception" in why:  # NumPy prints the cause separately
        found = f"{why}: pycuda was built against another NumPy, as Ubuntu 22.04's pip does it"
        return Finding("gpu", level, found, REBUILD_PYCUDA)
    return Finding("gpu", level, why, f"Reboot if the driver was updated. Else {REBUILD_PYCUDA}")


def _denied_device(machine: Machine, level: Level) -> Finding | None:
    read_write = os.R_OK | os.W_OK
    needed = {"dev/nvidiactl": read_write, "dev/nvmap": os.R_OK}
    if machine.jetson:
        needed["dev/dri/renderD*"] = read_write
    for pattern, access in needed.items():
        for device in machine.glob(pattern):
            if not os.access(device, access, effective_ids=True):
                group = device.stat().st_gid
                return Finding(
                    "gpu",
                    level,
                    f"this user may not open {machine.display_path(device)}, of the group {group}",
                    "sudo usermod -aG video,render $USER, and log in again. Give a container "
                    f"--group-add {group}, and a pod {group} among its supplementalGroups",
                )
    return None


def _check_cuda_versions(machine: Machine, level: Level, runtime: str) -> Iterator[Finding]:
    """Reports the packages and tools that are made for a newer CUDA than the driver has."""
    driver = machine.driver_cuda()
    driver_has = f"but the driver has CUDA {driver}"
    if int((bindings := machine.release_of("cuda-bindings")).partition(".")[0] or 0) > driver:
        found = f"cuda-bindings is {bindings}, {driver_has}, so TensorRT runs without CUDA graphs"
        cure = f"pip install 'cuda-bindings<{driver + 1}'"
        yield Finding("gpu", "note" if level == "note" else "warning", found, cure)
    needs_13 = machine.release_of("tensorrt-rtx-cu13") and not machine.has_module("tensorrt")
    if needs_13 and driver < 13:
        yield Finding(
            "tensorrt",
            "note" if runtime == "cuda" else level,
            f"TensorRT-RTX is the build for CUDA 13, {driver_has}",
            "pip uninstall tensorrt-rtx tensorrt-rtx-cu13 tensorrt-rtx-cu13-libs "
            "tensorrt-rtx-cu13-bindings; pip install --force-reinstall tensorrt-rtx-cu12",
        )
    if (toolkit := _nvcc_cuda_version(machine)) > driver:
        cure = f"Update the driver, or put the nvcc of a CUDA {driver} toolkit first on PATH"
        yield Finding("nvcc", level, f"nvcc compiles for CUDA {toolkit}, {driver_has}", cure)


def _nvcc_cuda_version(machine: Machine) -> int:
    """Returns the major CUDA version that nvcc compiles for, or 0 if it does not say."""
    try:
        text = subprocess.check_output(["nvcc", "--version"], text=True, env={"PATH": machine.path})
    except (OSError, subprocess.CalledProcessError):
        return 0
    return int(stated[1]) if (stated := re.search(r"release (\d+)", text)) else 0
