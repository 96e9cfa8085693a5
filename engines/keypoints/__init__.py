"""From 2D keypoints to tracked people in 3D."""
