"""Tells a take of joints or keypoints from one of images."""

from pathlib import Path

from nodes.capture.cameras import holds_frames
from nodes.files import joints


def joints_format(path: Path) -> joints.Format | None:
    """The take's format, if it has joints. A folder of keypoints may hold pictures too."""
    return joints.format_of(path) if path.is_dir() or not holds_frames(path) else None
