"""The RealSense SDK's contexts, kept from storing usage statistics.

Whenever a context is destroyed, SDK 2.59 writes an id and statistics to `$HOME/.rum/rum.json`,
for its viewer to upload. Only a build option turns that off. So each context lives until the
process exits, and by then the SDK sees a `HOME` in which nothing can be written.
"""

import atexit
import os
from typing import Any

import pyrealsense2 as rs

_contexts: list[Any] = []  # an idle one holds no device or file, and all share one thread
atexit.register(os.putenv, "HOME", os.devnull)  # Python's own `os.environ` stays as it is


def new_context() -> Any:
    context = rs.context()
    _contexts.append(context)
    return context
