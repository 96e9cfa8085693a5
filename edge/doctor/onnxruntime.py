"""The check that ONNX Runtime starts."""

from edge.doctor.finding import Finding, Level
from edge.doctor.machine import Machine
from engines.runtimes.onnxruntime import ALL_CORES, offline_cores


def check_onnxruntime(machine: Machine, runtime: str, has_cameras: bool) -> Finding:
    """Checks that ONNX Runtime starts. Cameras need it, since their networks default to it."""
    if not (why := machine.why_no_onnxruntime()):
        return Finding("onnxruntime", "ok", "ONNX Runtime starts")
    level: Level = "note"
    if runtime == "onnxruntime" or (has_cameras and runtime != "tensorrt"):
        is_fallback = runtime in ("auto", "cuda") and machine.has_gpu
        level = "warning" if is_fallback else "fault"
    if cores := offline_cores(machine.root):
        return Finding("onnxruntime", level, f"{why}, with {', '.join(cores)} offline", ALL_CORES)
    return Finding("onnxruntime", level, why, "pip install --force-reinstall --no-deps onnxruntime")
