"""From a camera's frames to the views that a finder takes."""

import numpy as np
from numpy.typing import NDArray

from calibration.camera import Mounting
from engines.pose.depth_filter import align, clean
from engines.pose.finder import Thumbnail, View
from engines.pose.frame import Frame
from engines.pose.images import thumbnail


class Preprocessor:
    """Makes one camera's frames into views."""

    def __init__(self, size: tuple[int, int], mounting: Mounting) -> None:
        self._size, self._mounting = size, mounting
        # Kept between frames: fresh pages for a second image cost more than the filter does.
        self._unaligned: NDArray[np.float32] = np.empty((0, 0), np.float32)

    def view(self, frame: Frame) -> View:
        """Filters and aligns the depth, and adds a thumbnail. Colour alone is passed through."""
        camera = frame.camera if frame.lens is None else frame.lens.camera
        if frame.depth is None:
            camera = camera.with_fov(self._mounting.fov) if self._mounting.fov else camera
            colour = None if frame.colour is None else np.ascontiguousarray(frame.colour)
            nothing = Thumbnail(camera.fitted(*self._size), np.empty((0, 0), np.float32))
            return View(frame.t, camera, nothing.depth, colour, nothing, self._mounting)
        depth = np.empty((camera.height, camera.width), np.float32)
        if frame.lens is None:
            clean(frame.depth, frame.depth_scale, depth)
        else:
            if self._unaligned.shape != frame.depth.shape:
                self._unaligned = np.empty(frame.depth.shape, np.float32)
            clean(frame.depth, frame.depth_scale, self._unaligned)
            align(self._unaligned, frame.camera, frame.lens, depth)
        small = thumbnail(camera, depth, self._size)
        return View(frame.t, camera, depth, frame.colour, small, self._mounting)
