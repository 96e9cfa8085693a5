"""OpenCV, kept to the thread that calls it, since the other nodes need the other cores."""

import cv2

cv2.setNumThreads(0)

__all__ = ["cv2"]
