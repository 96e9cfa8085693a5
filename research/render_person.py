"""Writes the built-in input of the trials: python -m research.render_person"""

import numpy as np

from calibration.camera import Mounting
from engines.ddskel.window import DepthCrop, reframe
from engines.pose.images import warp
from engines.pose.proposals import Roi
from engines.runtimes.trials.inputs import PERSON
from research.synthetic.filming import film, standing

if __name__ == "__main__":
    frame, window = film([standing()], mounting=Mounting(1.0, 0)), DepthCrop.close_up((0, 0, 3))
    depth = reframe(frame.depth * np.float32(frame.depth_scale), frame.camera, window.camera)
    crop = Roi(np.array([159.5, 122.0]), np.array([159.5, 50.0])).crop(256)
    colour = np.rint(warp(frame.colour, 256, crop, 0.0) * 255).astype(np.uint8)
    np.savez_compressed(PERSON, planes=window.encode(depth).astype(np.float16), colour=colour)
