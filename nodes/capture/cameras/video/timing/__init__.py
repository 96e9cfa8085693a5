"""When each frame of a video file was taken, even where its time stamps say otherwise."""
