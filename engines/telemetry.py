"""Turns off the usage reports of the libraries that edge uses."""

import os
import sys

# Each library reads its switch once, as it loads. Child processes inherit them.
SWITCHES = {
    "ORT_DISABLE_TELEMETRY": "1",  # ONNX Runtime, whose import alone stores a device id
    "HF_HUB_DISABLE_TELEMETRY": "1",  # Hugging Face's client
    "HF_XET_TELEMETRY_ENABLED": "0",  # the library with which that client downloads
    "RAY_USAGE_STATS_ENABLED": "0",
}


def turn_off_telemetry() -> None:
    """Overrides the environment, so that what edge promises does not depend on who starts it."""
    os.environ.update(SWITCHES)
    # A program that has loaded ONNX Runtime already can only have its later events suppressed.
    if onnxruntime := sys.modules.get("onnxruntime"):
        onnxruntime.disable_telemetry_events()
