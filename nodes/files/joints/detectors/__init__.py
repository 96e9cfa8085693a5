"""The files that 2D pose detectors write."""
